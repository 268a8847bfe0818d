"""From columns to features, frozen at training and shared with serving."""
