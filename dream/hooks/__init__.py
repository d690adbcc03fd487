"""The hooks brief an agent as a session starts, and have it ask, as one ends, when a dream is due.

`stop` runs after every reply of an agent, so it and the modules that it imports at its top use only the cheapest
parts of the standard library: no pathlib, dataclasses or typing at run time.
"""
