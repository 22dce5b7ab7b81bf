"""This package holds the public functions and estimators."""
