"""Learning from bags: groups of rows of which only the class totals are known.

Bag j has m_j rows, weight p_j = m_j/m, class shares π_j (K numbers) and mean row b_j. The class prior is π̄ = Σ p_j π_j.
"""
