"""Memory for an agent made with `create_agent`."""

from threadkeep.graph.middleware import MemoryMiddleware

__all__ = ["MemoryMiddleware"]
