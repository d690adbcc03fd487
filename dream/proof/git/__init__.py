"""Asks git what is true of the project."""
