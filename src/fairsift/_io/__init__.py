"""This package reads files and frames into typed columns, and writes files."""
