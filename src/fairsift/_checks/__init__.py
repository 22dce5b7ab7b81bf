"""Checks of the data that run before any model is fitted."""
