"""Feature importance for each original column, with confidence intervals."""
