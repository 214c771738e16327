"""The pieces of a family's proposition. `writers.family` puts them together.

setting      the symbols of one family, and its losses as formulas
statement    the definitions and the claim
every_n      the proofs for a range of n
extension    why a no for a few labels is a no for more
one_size     the proofs for one n
"""
