"""What a build has to say. The terminal, the report and Dagster all show this one list.

To add a kind of notice, write a function that yields them, and list it in `checks.CHECKS`.
"""
