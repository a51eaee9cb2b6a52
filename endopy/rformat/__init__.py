"""R's serialization format, read and written, and what R makes of names."""
