"""Calling a chat model: settings, time limits, retries and structured answers."""
