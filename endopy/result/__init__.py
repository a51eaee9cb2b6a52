"""Results and resampling runs: their tables, their use on new rows, and their saved form."""
