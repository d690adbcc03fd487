"""Lists every kind of change. A kind that is not listed here cannot be stored, and there is no default."""

from typing import TYPE_CHECKING, Any, Union

import msgspec

from dream.changes.change import Change, Logged
from dream.changes.kinds.add import Add
from dream.changes.kinds.amend import Amend
from dream.changes.kinds.condense import Condense
from dream.changes.kinds.delisted import ShelveDelisted
from dream.changes.kinds.index_repair import Dedupe, ListNote, Relink, Unlist
from dream.changes.kinds.manual import Forget, Promote, Purge, Remember
from dream.changes.kinds.merge import Merge
from dream.changes.kinds.move import Move
from dream.changes.kinds.regroup import Fold, Group, Spill
from dream.changes.kinds.relabel import Relabel, Shorten
from dream.changes.kinds.reshelve import Reshelve
from dream.changes.kinds.retire import Retire
from dream.changes.kinds.split import Split
from dream.changes.kinds.update import Update
from dream.util.records import plain

PROPOSABLE: dict[str, type[Change]] = {
    "add": Add,
    "update": Update,
    "merge": Merge,
    "split": Split,
    "retire": Retire,
    "rehook": Relabel,
    "condense": Condense,
    "amend": Amend,
}
"""A model may ask for these kinds, by the `action` of its operation."""
_PLANNED: tuple[type[Logged], ...] = (
    *PROPOSABLE.values(),
    Move,
    Shorten,
    ShelveDelisted,
    Group,
    Spill,
    Fold,
    Relink,
    ListNote,
    Unlist,
    Dedupe,
    Reshelve,
)
_MANUAL = (Remember, Forget, Purge, Promote)

# Stored records are declared with these, so that each change is loaded as its own type.
if TYPE_CHECKING:
    AnyChange = Change
    AnyLogged = Logged
else:
    AnyChange = Union[_PLANNED]  # noqa: UP007
    AnyLogged = Union[_PLANNED + _MANUAL]  # noqa: UP007


def with_every_key(change: Logged) -> dict[str, Any]:
    """Return a change for `--json`, where each has the same keys, so that a script need not ask for its kind."""
    fields = (field for kind in _PLANNED + _MANUAL for field in msgspec.structs.fields(kind) if not field.required)
    blank: dict[str, Any] = {f.encode_name: [] if f.default is msgspec.NODEFAULT else f.default for f in fields}
    return {"kind": change.kind} | blank | dict(plain(change))
