"""What a whole `select` costs, from a thousand rows to a million, and what its answer gains."""
