"""Which production runs are judged, by when they ran. Gates and deltas both ask here.

`period` has the types and their words, `overlap` finds when two versions ran side by side,
`extent` when one version's data begins and ends, and `choosing` puts the two together.

A user can also name two periods, which `stated` reads. `comparison` then compares their metrics and
`shares` their steps, both with the intervals of `contrast`.
"""
