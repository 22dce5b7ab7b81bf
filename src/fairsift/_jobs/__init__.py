"""This package runs each job from end to end, for the commands and for Python alike."""
