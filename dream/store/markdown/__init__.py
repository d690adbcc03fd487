"""Reads and edits the Markdown of notes and indexes."""
