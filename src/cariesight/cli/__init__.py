"""The commands. They parse and print; the workflows do the work."""
