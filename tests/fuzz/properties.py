"""What must hold for any input. A property takes a seeded generator and a folder of its own."""

from tests.fuzz import hooks, readers, repairs, room, store, text

_PARTS = (store, text, readers, hooks, repairs, room)
PROPERTIES = {check: seeds for part in _PARTS for check, seeds in part.PROPERTIES.items()}
"""Each with the number of seeds that the test suite tries."""
