"""Which of the two distributions is installed, and how to add to it."""

from importlib import metadata

SLIM = "threadkeep-slim"


def version() -> str:
    return metadata.version(SLIM if _is_slim() else "threadkeep")


def install_command(extra: str) -> str:
    """The slim one is asked for by name: `pip install .` in a clone would put the full one on top of it."""
    return f'pip install "{SLIM if _is_slim() else "."}[{extra}]"'


def _is_slim() -> bool:
    return any(metadata.distributions(name=SLIM))
