"""Rewriting a whole store, for a new format or a new embedder."""
