"""A label on each row, which may be wrong in a way that depends on its true class alone.

T[i, j] = P(observed j | true i), so each row of T sums to 1. Clean labels are the case T = I.

clean, noise_rates, transition_matrix, unknown_noise, positive_unlabeled   the kinds
column, stated_noise   what they share in reading a request
channel                how a true class shows in a label
supervision            the bound form that they share; `estimated` and `positives` add to it
forward                the likelihood of the labels
evidence               how an error in T carries over to μ and θ
noise/                 estimating T
"""
