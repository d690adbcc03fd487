"""Holds the checks that the kinds of change share: quotes, speakers, specifics, dates, structure and git."""
