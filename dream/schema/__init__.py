"""Defines the plain types that several stages share."""
