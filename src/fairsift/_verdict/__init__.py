"""The rule that judges an alternative model against the baseline, and the verdict's text."""
