"""Pure functions from bytes to the records of `evalhouse.core.records`."""
