"""Finding and ranking the facts and messages that a question needs."""
