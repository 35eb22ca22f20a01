"""What Threadkeep adds to a LangGraph server: authentication, routes and a page."""
