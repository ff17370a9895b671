"""The scorecard as one HTML file: `contents` reads it from the warehouse, and `page` draws it."""
