"""The site that `evalhouse open` serves. Each page has a module for its data, and a template."""
