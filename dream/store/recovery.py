"""What every route does before it reads a store. It is cheap unless there is something to do."""

from pathlib import Path

from dream.base.errors import DreamError
from dream.store.state import State


def finish_recovery(store: Path) -> str:
    """Roll back an interrupted write, if there is one, and say so."""
    state = State(store)
    try:
        if not state.is_interrupted():
            return ""
    except (DreamError, OSError):
        return ""  # The store works without its state, and the commands that need it will say what is wrong.
    from dream.store.writer import recover

    with state.locked():
        try:
            state.require_current_ledger()
        except DreamError as error:
            return f"{error} {error.hint}"
        return recover(state)
