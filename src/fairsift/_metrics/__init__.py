"""The five measures."""
