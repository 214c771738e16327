"""Regret bounds for a calibrated link. Floats propose each one, and the kernel's functions prove it.

regret        the bound as a verdict gives it
one_score     the inverse ψ-transform, for two labels and one score
links         a first constant for a link that follows estimated means
multipliers   containments that give small constants
constant      a sharp constant: the largest over the pairs of predictions, up to `relabellings` and within an `effort`
narrowing     a quick constant for each of many pairs, which leaves few that need lines
lines         a sharp constant for one pair
relaxation    the linear program that proposes each line; `cumulants` has its columns
"""
