"""Fakes for your own tests."""

from threadkeep.evals.scripted import ScriptedModel

__all__ = ["ScriptedModel"]
