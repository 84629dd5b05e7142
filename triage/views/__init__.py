"""Records as lines of text, shared by the command line and the screens."""
