"""The roles of columns, the problem that they make, and its splits."""
