"""What goes into a prompt, and what is cut to make it fit."""
