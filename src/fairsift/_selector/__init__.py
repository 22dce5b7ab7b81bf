"""The Python faces of a selection."""
