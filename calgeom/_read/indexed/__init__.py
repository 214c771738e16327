"""NumPy or PyTorch code on a vector whose length is a symbol, read into one formula for every number of labels."""
