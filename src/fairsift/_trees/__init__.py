"""Any library's trees in one form: walking them, explaining them and editing them."""
