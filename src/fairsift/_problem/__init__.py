"""The outcome, the groups and the roles of the columns."""
