"""The labelling page that `evalhouse review` serves."""
