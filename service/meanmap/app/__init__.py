"""Use cases: what happens, whoever asks."""
