"""Chooses the runs that people review, each with a known probability."""
