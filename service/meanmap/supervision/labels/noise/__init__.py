"""Estimating T: from rows that were checked, or from the features and the noisy labels alone."""
