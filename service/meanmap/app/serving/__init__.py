"""What a replica needs to answer a prediction: aliases, keys and the cache of models."""
