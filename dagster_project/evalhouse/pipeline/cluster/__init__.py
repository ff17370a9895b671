"""Runs the steps that look at one run at a time on shards, in Dask workers."""
