"""Watches production: finds the lasting changes for the worse, and explains them.

`reading` turns runs into arrays and `sums` reduces those to what tests need, which `days` keeps for
each closed day. `alerts` tests a day, `detection` joins the alerts, `explanation` says where a
change lies, and `history` makes them rows of `table`. `nightly` runs it all; `wording` words them.
"""
