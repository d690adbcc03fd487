"""Finds what notes and instruction files still say of the code, and git shows to have ended."""
