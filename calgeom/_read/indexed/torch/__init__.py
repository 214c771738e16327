"""PyTorch code, read into one formula for every number of labels.

The code runs on real tensors: a batch of one example, for one n. So torch itself works out shapes and types. Each
tensor that depends on the scores, the label, n or a parameter has a *meaning*, which holds for every n.

shadows      running the code, and keeping each tensor's meaning
operations   the meaning of an operation's result
functional   torch's own losses, in those operations
read         calling a loss as it wants to be called
"""
