"""The pipeline's steps one at a time, on tables of `condition` in endoR's notation."""
