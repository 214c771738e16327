"""Why an inequality holds, in words. The checker knows that it does, but its ranges come without reasons.

region       the ranges of the symbols
samples      points of a region, in floats. They guide the search, and guard what is printed
functions    what is seen at once in a function of one variable
termwise     a range from those of the symbols, and which of them it needs
bounded      what follows from a bound on a formula, from the outside in
products     a polynomial as a sum of products of nonnegative factors
branches     a formula on one side of its kinks
rewriting    other ways of writing a formula
arguments    an argument, and its words
direct       arguments in one step
reasons      the search for a short argument
curvature    why the second derivatives of the risk are bounded
extents      the range of a composed formula, from the inside out
growth       the bound on second derivatives by the chain rule, where the losses have no simple description
changes      what a reflection gains, by the chain rule
tables       a lower bound in one or two variables, box by box
floors       a lower bound on a risk, by monotonicity and then by a table
probabilities  a lower bound on a risk that is convex or concave in the softmax, or in the sigmoids
blocks       these, as blocks of a proposition

Every step of an argument is exact. Where none is found, the proposition cites the certificate.
"""
