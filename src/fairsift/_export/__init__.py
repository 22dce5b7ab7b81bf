"""Exporting a model as a folder that scores rows where fairsift is not installed."""
