"""Corrects a coding agent's memory store with hindsight, and proves each change."""

__version__ = "0.2.0"
