"""The vocabulary that every layer shares: matrices, rows, classes, names, problems and limits."""
