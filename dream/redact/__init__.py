"""Finds secrets and replaces them, before any text is kept or sent."""
