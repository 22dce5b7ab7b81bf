"""Running work in parallel, on threads or on the workers of a Dask cluster."""
