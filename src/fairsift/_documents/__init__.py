"""The documents that jobs give and store. Their keys are public."""
