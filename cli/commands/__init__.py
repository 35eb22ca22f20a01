"""The subcommands, by topic. `cli/app.py` puts them together."""
