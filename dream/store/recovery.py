"""What every route does before it reads a store. It is cheap unless there is something to do."""

from pathlib import Path

from dream.base.errors import DreamError
from dream.store.state import State

_UNFINISHED_PURGE = "A purge was interrupted, so copies may remain. Run the same `dream forget --purge` again."


def may_be_half_written(store: Path) -> bool:
    try:
        state = State(store)
        return state.is_interrupted() or state.purge_marker.exists()
    except (DreamError, OSError):
        return False  # The store works without its state, and the commands that need it will say what is wrong.


def finish_recovery(store: Path) -> str:
    """Roll back an interrupted write, if there is one, and say so."""
    if not may_be_half_written(store):
        return ""
    from dream.store.writer import recover

    state = State(store)
    try:
        with state.locked():
            return f"{recover(state)} {_UNFINISHED_PURGE if state.purge_marker.exists() else ''}".strip()
    except (DreamError, OSError) as error:
        # The notes can still be read, and a command that writes will refuse.
        return f"The store may be half written. {error} {getattr(error, 'hint', '')}".rstrip()
