"""Any library's trees in one common form, for traversing, explaining and editing them."""
