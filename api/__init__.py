"""A LangGraph agent that remembers its users."""
