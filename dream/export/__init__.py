"""Turns sources into a private corpus, with every byte accounted for. Start reading at export.py."""
