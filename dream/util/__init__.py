"""Holds the plumbing that knows nothing of dreams: text, dates, files, git and errors."""
