"""The functions that users call. Each checks its arguments, runs the method and wraps the result."""
