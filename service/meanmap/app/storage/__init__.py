"""Resources of every kind: storing them once, finding them and deleting them."""
