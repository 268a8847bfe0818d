"""Whether to trust a model that no clean label has checked: its errors, its verdict, its accuracy and its labels.

Whatever cannot be measured is withheld with a reason, and never replaced by a guess.
"""
