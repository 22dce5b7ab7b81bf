"""Strategies, which see only candidates and their scores."""
