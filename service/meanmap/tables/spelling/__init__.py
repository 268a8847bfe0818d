"""How numbers, dates, vectors and gaps are spelt in text. Each has a reader for one cell and one for a column."""
