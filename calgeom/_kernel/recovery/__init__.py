"""A surrogate, convex or not, whose minimiser determines linear functions of p. Read it in this order:

chart        variables in which each loss is a sum of functions of one variable
identities   exact ratios and linear combinations of such functions
slopes       their derivatives, where kinks cancel
estimates    the functions of the scores that are to tend to means of the labels
lines        why they do so, for a real variable
shares       why they do so, for a point of a simplex
comparisons  a link's scores are in the order of linear functions of the estimates
variances    what the error in an estimate costs, which gives the regret bound
rules        the yes and the no that follow
point        the no for a link that does not follow the estimates
"""
