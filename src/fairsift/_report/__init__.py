"""Rendering documents for the terminal and as HTML pages."""
