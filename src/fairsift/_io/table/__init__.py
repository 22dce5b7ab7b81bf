"""This package infers typed columns from the cells of a file, a frame or an array."""
