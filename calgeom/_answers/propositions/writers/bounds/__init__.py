"""Proofs of regret bounds that follow a proof of a yes. Those for recovery and for walls are with their writers.

convex         for the rules `means` and `scores`, and for proper scores
largest_share  for a link that takes the largest value of a softmax
"""
