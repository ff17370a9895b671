"""Statistical methods: arrays in, frozen dataclasses out. docs/statistics.md explains each."""
