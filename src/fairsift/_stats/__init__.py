"""Figures with their intervals and tests, for decisions that have been made."""
