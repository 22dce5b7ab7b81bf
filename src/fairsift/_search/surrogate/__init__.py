"""The proposer that learns from cheap scores, by Gaussian process regression."""
