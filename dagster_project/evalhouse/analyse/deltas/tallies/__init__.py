"""Statistics of a long production version, without reading its runs every night.

`lots` divides its runs, `writing` tallies the lots that are new or touched into `table`, and
`reading` adds tallies up. The statistics are those that the runs themselves give, to the last bit.
"""
