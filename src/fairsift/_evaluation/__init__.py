"""The answer of a search, tried on rows that the search never saw."""
