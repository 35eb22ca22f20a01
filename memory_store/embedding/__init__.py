"""Text as dense vectors."""
