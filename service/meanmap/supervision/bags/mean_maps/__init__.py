"""Step 1 for bags: the Mean Map and its relatives, each of which turns totals into targets."""
