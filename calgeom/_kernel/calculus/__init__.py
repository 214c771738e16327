"""One calculus for inequalities between exponentials, logarithms and powers. Read it in this order:

terms        expressions in a normal form
rewriting    substitution and derivatives
quotients    a term as one polynomial over another, which decides identities
ranges       intervals that also know whether an end is reached, or even approached
bernstein    the range of a quotient of polynomials
magnitudes   bounds on a product whose factors are unbounded
broken_lines the range of a piecewise-linear function of one term
boxes        the range of a term while each variable is in an interval
evaluation   an expression's nodes as terms, on a box where each one is defined
signs        proofs of lower bounds, by cases and by monotonicity
growth       bounds on a derivative in terms of the function

The chain rule, applied one operation at a time, reaches long expressions whose normal form would be unwieldy:

compositions  a value together with the way it is composed
differences   how much it changes between two points
smoothness    bounds on its first and second derivatives
"""
