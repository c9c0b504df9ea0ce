"""Arrays only: the tree form, and the kernels that route, tally and compute Shapley values."""
