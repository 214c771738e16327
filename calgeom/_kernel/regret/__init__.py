"""Target regret <= c·√(surrogate regret), for a link that follows estimated means. Read it in this order:

divergences      what the error in one estimate costs in surrogate regret
pairs            one prediction against one rival, whose gap in risk is at most a combination of the errors
cauchy_schwarz   a constant for a pair, with a short proof
pinsker          another, which is better where the labels have weights
kearns_saul      a third, which is better where the gap has unequal ends, or few labels near one end
tilts            a sharp constant for a pair, by lines below its calibration function
symmetry         pairs that need no proof of their own
bound            the check of a stated constant
"""
