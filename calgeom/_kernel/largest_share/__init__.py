"""A regret bound for a link that takes the largest share of a softmax. It stands beside any proof of the yes.

bound   the risk is Σ m_j·f(s_j) + g(s_j), and the target regret is a difference of two of the m
moves   what a move of the shares then gains
"""
