"""What cannot be undone: forgetting a fact, deleting messages, and erasing a user."""
