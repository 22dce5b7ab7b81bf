"""Estimates, confidence intervals and significance tests for a model's decisions."""
