"""Typed columns from any frame."""
