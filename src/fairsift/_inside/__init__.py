"""Looking inside a fitted model: what each column adds to its scores, and making that less."""
