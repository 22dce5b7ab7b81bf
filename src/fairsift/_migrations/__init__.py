"""This package converts what earlier releases stored to the current formats, as it is loaded."""
