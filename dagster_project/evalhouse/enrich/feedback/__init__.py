"""Finds what users said about runs. Signals route runs to review, and never label them."""
