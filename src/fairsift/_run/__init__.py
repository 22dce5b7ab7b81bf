"""One search from start to end: cache, executors, score log and driver."""
