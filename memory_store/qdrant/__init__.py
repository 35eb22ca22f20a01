"""Records as Qdrant points, in a collection on a server or in a folder."""
