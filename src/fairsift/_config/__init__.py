"""Every setting, declared once. Light to import, for the command line's sake."""
