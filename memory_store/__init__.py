"""What is remembered and where it is kept. Nothing here calls a chat model."""
