"""Failure modes: failed runs, grouped by what they share and successful runs lack.

`traits` describes each run once, `sums` counts the runs that are alike, `grouping` chooses the
traits that mark failure, and `modes` makes rows of them. `nightly` keeps the tables.
"""
