"""Holds each version to one piece of code, whatever was run under its name.

`sittings` splits a version's suite runs in time. `code` finds the sittings that ran other code than
the newest, with the help of `prompts`, and `declines` those that came before a drop. `replaced`
lists their runs in `replaced_runs`, which every comparison leaves out. Among the runs that are
left, `latest` finds the latest sitting, on which a gate must hold too.
"""
