"""Takes stored data away again: retention and `erase`."""
