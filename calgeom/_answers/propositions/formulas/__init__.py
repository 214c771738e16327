"""Formulas as an author would write them, with sums over the labels and parameters in exponents.

algebra      sums of products, kept close to how they were written
calculus     substitution and derivatives
limits       as one variable goes to infinity
polynomials  one fraction, in factors
conversion   from the checker's nodes and terms
losses       the losses in the scores, or in their softmax
typesetting  LaTeX
"""
