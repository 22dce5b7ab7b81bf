"""This package turns the command line into jobs, and their outcome into an exit status."""
