"""Wiring: state, identity, the graph, the middleware and settings."""
