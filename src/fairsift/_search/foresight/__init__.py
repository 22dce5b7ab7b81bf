"""What a change would do to a fitted model's scores, worked out without fitting it."""
