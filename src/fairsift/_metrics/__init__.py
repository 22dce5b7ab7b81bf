"""Point estimates of accuracy and fairness, and the rules that turn scores into decisions."""
