"""What a whole `select` costs on a large table, and what screening gives up for it."""
