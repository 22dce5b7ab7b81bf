"""Feature importance per original column."""
