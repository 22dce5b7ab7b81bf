"""The proposer that works out what a change would do to a fitted model, without fitting it."""
