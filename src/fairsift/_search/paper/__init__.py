"""LGAFFS, and the searches that its paper compares it with."""
