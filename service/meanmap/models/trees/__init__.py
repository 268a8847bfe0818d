"""Boosted trees on any objective. Only `boosting` imports LightGBM, and only a fit imports it.

learner     `architecture: trees`
boosting    one ensemble for each fold, from its linear fit, stopped by the held-out supervision
inputs      the table that LightGBM splits: numbers with their gaps, and each category as one column
conversion  LightGBM's trees, as plain arrays over the encoded features
predictor   those arrays, checked and scored in numpy
"""
