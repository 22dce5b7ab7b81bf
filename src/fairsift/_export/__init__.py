"""A folder that scores rows where fairsift is not installed."""
