"""Columns and training weights together, against the methods that are blind too."""
