"""Whether to trust a model that no clean label has checked: its errors, its verdict, its accuracy and its labels.

Whatever cannot be measured is withheld with a reason, and never replaced by a guess. Nothing here asks
which kind of supervision or which architecture it has: each supplies what is its own through its interface.
"""
