"""Finding runs, for `evalhouse runs` and the explorer alike.

`filters` says which runs are wanted, `conditions` and `measured` put that into SQL, and `listing`
reads them.
"""
