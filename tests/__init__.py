"""A regular package, so that no installed library's own `tests` can take its name."""
