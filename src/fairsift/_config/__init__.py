"""This package declares every setting once. It imports nothing heavy, so that --help is quick."""
