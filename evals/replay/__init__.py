"""Play conversations through the graph, and check what it remembers."""
