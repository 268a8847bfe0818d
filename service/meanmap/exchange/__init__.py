"""What Python callers hand over and get back, whether they call a service or fit in their own process.

It imports nothing heavy, so that the client stays light.
"""
