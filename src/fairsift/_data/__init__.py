"""Files, typed columns, the roles of columns, and splits."""
