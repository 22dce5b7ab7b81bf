"""The rule that judges two models, and its words."""
