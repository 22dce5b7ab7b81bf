"""The compiled random forest."""
