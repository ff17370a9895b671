"""Finds the traces that are one run, such as the turns of a suite's attempt.

dbt first derives every new trace alone. `traces` notes what each shows of its conversation,
`linking` says which belong together, and `joining` has dbt derive those again as one run.
"""
