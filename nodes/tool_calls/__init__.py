"""Checking, approving and running the tool calls of one reply."""
