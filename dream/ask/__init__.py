"""Answers questions from the project's past sessions and reports."""
