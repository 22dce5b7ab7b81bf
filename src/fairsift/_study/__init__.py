"""Outer cross-validation of several methods on several data sets."""
