"""Bringing what earlier releases stored up to today's formats, once, as it is loaded."""
