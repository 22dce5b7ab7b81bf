"""Candidates, the learners that fit them, and the models that result."""
