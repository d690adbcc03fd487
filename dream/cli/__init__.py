"""Defines the commands. Each parses, calls one function and prints; heavy imports wait until then."""
