"""The `threadkeep` command. Commands import their machinery when they run, so `--help` is quick."""
