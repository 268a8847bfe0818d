"""Datasets: making them from uploads and from results, and opening them."""
