"""The surrogate strategy beside others, on the held-out rows of the paper's 15 pairs."""
