"""Watches production: finds the lasting changes for the worse, and explains them.

`reading` turns runs into arrays and `sums` reduces those to what tests need, which `days` keeps for
each closed day. `detection` tests the days in turn, `explanation` says where a change lies, and
`history` makes the two into rows of `table`. `nightly` runs it all, and `wording` words them.
"""
