"""Strategies, which see only subsets and their scores."""
