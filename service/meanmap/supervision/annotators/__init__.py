"""Several opinions on each row: the votes of workers, rules or models, or probabilities that pool them.

descriptor    `kind: annotators`; `ballots` reads its wide and long forms
spellings     sources that write the classes differently
votes         the votes as a sparse matrix, with a row for each distinct pattern
sources       a transition matrix for each source
label_model   EM, for those matrices and the likelihood of each pattern
consensus     unbiased targets, and so μ
supervision   the bound form
evidence      what can be said of the sources
soft_labels   `kind: soft_labels`
"""
