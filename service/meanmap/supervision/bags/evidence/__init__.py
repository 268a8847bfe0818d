"""What totals can show of a fit's errors, of its faults and of its accuracy."""
