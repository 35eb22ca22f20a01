"""The starter model: small enough to run in process on a laptop's CPU, so that nothing needs configuring."""

from threadkeep.graph.app.starter.model import STARTER, StarterModel

__all__ = ["STARTER", "StarterModel"]
