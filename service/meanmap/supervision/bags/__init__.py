"""Learning from bags: groups of rows of which only the class totals are known.

Bag j has m_j rows, weight p_j = m_j/m, class shares π_j (K numbers) and mean row b_j. The class prior is π̄ = Σ p_j π_j.

proportions   `kind: proportions`, as the user writes it; `supervision` is its bound form
reported/     the totals in each form that they come in, checked and matched to the rows
totals        what a total says of its bag's rows; `bags` adds the rows themselves
mean_maps/    step 1
objective     the likelihood of the totals, by way of `likelihood`, `shifts` and `tilting`; `prior` shapes its penalty
alternating   the Alternating Mean Map, by way of `labelling`
homogeneity   whether bags differ by more than their shares
evidence/     standard errors, intervals, findings and evaluation
"""
