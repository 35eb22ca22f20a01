"""One reader for each format. Those of other products only translate, into what `chats` and `facts` read."""
