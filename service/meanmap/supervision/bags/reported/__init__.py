"""Totals as users report them: read in whichever form, checked, and matched to the bags in the rows."""
