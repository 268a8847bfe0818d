"""Label noise that depends on the class alone: T[i, j] = P(observed j | true i), so each row of T sums to 1."""
