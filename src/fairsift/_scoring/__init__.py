"""From a subset of columns to its cross-validated scores."""
