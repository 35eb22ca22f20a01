"""The full way of learning: one call in which a capable model reads the conversation, and code that checks it."""
