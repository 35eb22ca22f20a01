"""Indexed files to answer from, kept apart from anyone's memory."""
