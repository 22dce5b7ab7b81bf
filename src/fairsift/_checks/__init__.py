"""What is worth knowing about the data before any model is fitted."""
