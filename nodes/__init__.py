"""The steps of a turn, as plain functions. Nothing here knows the graph's state."""
