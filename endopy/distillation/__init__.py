"""A few rules whose amounts add up to the predictions of a model."""
