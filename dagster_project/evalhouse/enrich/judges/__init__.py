"""Asks a model to judge runs, and keeps what it said."""
