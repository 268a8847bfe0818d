"""The maths: arrays in, arrays out.

Shapes throughout: m rows, d features with the constant last, K classes, G groups. Weights are (d, k), where k is 1
with two classes (the score of the second) and K with more.
"""
