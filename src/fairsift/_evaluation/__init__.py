"""Checks on the data, the held-out comparison and the verdict."""
