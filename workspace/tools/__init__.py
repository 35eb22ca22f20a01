"""A workspace as tools for a model."""
