"""Knows where things are: the project, its settings, its store and its run directories."""
