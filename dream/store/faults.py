"""The three ways in which an index and its notes can disagree."""

from dataclasses import dataclass

from dream.store.folder import Store
from dream.store.index import index_of
from dream.store.layout import is_sub_index


@dataclass(frozen=True)
class Faults:
    unindexed: list[str]
    dead: list[str]
    duplicate: list[str]

    def __len__(self) -> int:
        return len(self.unindexed) + len(self.dead) + len(self.duplicate)

    def beyond(self, known: "Faults") -> "Faults":
        return Faults(
            sorted(set(self.unindexed) - set(known.unindexed)),
            sorted(set(self.dead) - set(known.dead)),
            sorted(set(self.duplicate) - set(known.duplicate)),
        )

    def describe(self) -> str:
        kinds = (("unlisted", self.unindexed), ("a dead link", self.dead), ("listed twice", self.duplicate))
        return ", ".join(f"{path} {state}" for state, paths in kinds for path in paths)


def find_faults(store: Store) -> Faults:
    index, notes = index_of(store), store.notes()
    unread = [path for path in store.paths() if is_sub_index(path) and path not in index.pages]
    return Faults(
        unindexed=sorted([path for path in notes if path not in index.targets] + unread),
        dead=sorted(path for path in index.targets if not store.has_file(path)),
        duplicate=[path for path in notes if index.is_listed_twice(path)],
    )
