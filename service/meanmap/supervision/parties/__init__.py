"""Learning from parties that hold different columns of one population, with no key to join on.

peers        `kind: peers`, as the user writes it; `supervision` is its bound form
holdings     a party's dataset, read for summarising
columns      how a party's columns become features, and the linear map between two such encodings
summary      the aggregates that a party hands over, as JSON
summarising  rows → a summary, at the party
blocks       the blocks of rows that rados sum over
alignment    summaries → one encoding, at the coordinator
agreement    whether the parties look like one population
completion   second moments across parties, filled in (the default)
rados        Rademacher observations, as published
objectives   step 2 from either, with no rows
"""
