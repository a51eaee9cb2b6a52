"""Users' files and saved results."""
