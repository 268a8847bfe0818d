"""The `meanmap` command."""
