"""The steps of the method, one a module."""
