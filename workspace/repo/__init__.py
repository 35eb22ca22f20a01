"""A project's files, its git history and its pages on GitHub."""
