"""Reads a store of notes, edits it in memory, and saves it to where it is kept."""
