"""Memory in the shapes that other code expects: a LangGraph store, a retriever, and coroutines."""
