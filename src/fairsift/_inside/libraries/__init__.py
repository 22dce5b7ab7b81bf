"""Each library's trees, read as an `Ensemble` and written back."""
