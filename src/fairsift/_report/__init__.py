"""Terminal and HTML renderers."""
