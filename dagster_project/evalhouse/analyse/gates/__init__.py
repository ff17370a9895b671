"""Release decisions.

`policy` turns the configured gates into rules, and `gathering` reads the evidence for them.
`deciding` has each rule judged by its module in `kinds`. That gives the rows of a `scorecard`,
which hold facts (`causes`) for `wording` to put into sentences. `decisions` records the verdict.
"""
