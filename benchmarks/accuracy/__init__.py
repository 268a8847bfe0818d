"""How accurate each method is, beside its peers, on the same splits of public data."""
