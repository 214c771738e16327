"""A surrogate that is a sum of functions of one variable each, whose minimiser determines means of the labels.

reading    the certificate's estimates, and their functions as formulas
margins    a softmax with a margin for each label
estimates  why each estimate tends to its mean
errors     what an error in an estimate costs
bound      a regret bound that can be checked by hand
lines      the table that gives the certificate's own constant
proofs     the yes and the no that follow
"""
