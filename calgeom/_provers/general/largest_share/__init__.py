"""The regret bound for the largest share of a softmax: `bound` finds the setting, `moves` the rest."""
