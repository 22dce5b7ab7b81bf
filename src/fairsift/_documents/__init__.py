"""The typed documents that jobs return and store. Their field names are public JSON keys."""
