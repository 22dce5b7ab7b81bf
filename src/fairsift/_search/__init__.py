"""One search: the scorer, the cache and log of its scores, and the loop that runs a strategy."""
