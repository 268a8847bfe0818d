"""Step 1 was done elsewhere, by whoever holds the labels."""
