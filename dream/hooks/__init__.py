"""The finish gate has an agent ask, as a session ends, when a dream is due.

`stop` runs after every reply of an agent, so it and the modules that it imports at its top use only the cheapest
parts of the standard library: no pathlib, dataclasses or typing at run time.
"""
