"""Scoring, choosing, measuring and checking, over rows in memory or on Dask."""
