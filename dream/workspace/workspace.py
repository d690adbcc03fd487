"""A workspace tells a command where it is: the project, its store, its settings and its private state."""

import os
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from dream.bd import Bd
from dream.journal.state import State, load_place
from dream.proof.git.repository import Repository
from dream.sources.claude_code import likely_stores
from dream.sources.claude_memory import moved_to_account
from dream.sources.protocol import Scope
from dream.store.layout import INDEX
from dream.store.markdown.loaded import Budget
from dream.store.storage import open_storage
from dream.store.store import Store
from dream.util.errors import DreamError
from dream.util.paths import as_on_disk, is_within, resolved
from dream.workspace.moves import follow_move
from dream.workspace.project import (
    Project,
    beads_scope,
    find_beads,
    find_project,
    find_store,
    own_instruction_files,
    read_instructions,
    redirected,
)
from dream.workspace.settings import Settings, load_settings


@dataclass(frozen=True)
class Workspace:
    project: Project
    store_path: Path
    settings: Settings
    beads: Path | None
    """This is the beads folder whose issues bear on this store."""
    named_store: Path | None
    """This is the path given to --store. Without one, dream looked for the store."""

    @cached_property
    def state(self) -> State:
        state = State(self.store_path, self._main_checkouts_state(), self.project.main_checkout)
        if is_within(state.folder, self.store_path):
            raise DreamError(
                f"dream's private state would lie inside the store, {self.store_path}.",
                "Name the folder that holds MEMORY.md with --store, or set XDG_STATE_HOME.",
            )
        with suppress(OSError):  # Commands that only read the notes work without the state.
            follow_move(state, self.project.main_checkout, self._named(self.settings.former_paths, ()))
        return state

    @cached_property
    def repository(self) -> Repository:
        """The stages of one dream share this view of git, so that its history is searched once."""
        return Repository(self.project.root)

    def _main_checkouts_state(self) -> State | None:
        root, main = self.project.root, self.project.main_checkout
        is_copy = root != main and self.store_path.is_relative_to(root)
        return State(main / self.store_path.relative_to(root)) if is_copy else None

    @property
    def budget(self) -> Budget:
        characters = self.settings.index_characters
        if self.beads == self.store_path and characters == Budget.characters:  # A figure of the owner's stands.
            characters = min(characters, Bd(self.store_path).room_in_prime())
        return Budget(characters, self.settings.index_headings)

    def with_store_found_again(self) -> "Workspace":
        """Look for the store once more, since another command may have made the project's first one meanwhile."""
        return _with_store(self.project, self.settings, self.beads, self.named_store)

    def require_named_store(self) -> "Workspace":
        """Raise if --store names nothing, so that a mistyped path does not look like an empty store."""
        if self.named_store and not self.store_path.exists():
            raise DreamError(f"There is no store at {self.store_path}.", "Check the path given to --store.")
        return self

    def recover(self) -> str:
        """Roll back an interrupted write, if there is one, and say so. The write path is imported only then."""
        if not self.state.may_be_half_written():
            return ""
        from dream.journal.transaction import finish_recovery

        return finish_recovery(self.state)

    def warnings(self) -> list[str]:
        """Return what stands between the project's notes and the agent that should load them."""
        return [*filter(None, [moved_to_account(self.store_path), self.left_behind()])]

    def left_behind(self) -> str:
        """Return a warning if the project has moved and its notes have not."""
        place = load_place(self.state.folder)
        if not (place and place.left_behind and os.path.isfile(Path(place.left_behind) / INDEX)):
            return ""
        return (
            f"This project has moved, and its notes are still in {place.left_behind}, which no agent loads. "
            f"Move them to {self.store_path}."
        )

    def open_store(self, *, only_to_look_up: bool = False) -> Store:
        """Return the store as it stands now. It is empty if the project has none yet."""
        store = open_storage(self.store_path).read()
        if store.leads_outside(INDEX):
            raise DreamError(
                f"{self.store_path / INDEX} is a symlink that leads out of the store.",
                "Name the folder that really holds it with --store.",
            )
        return store if only_to_look_up else store.with_whole_index()

    def scope(self, former_paths: tuple[str, ...] = (), transcripts: tuple[str, ...] = ()) -> Scope:
        former = self._named(self.settings.former_paths, former_paths)
        if former_paths:
            follow_move(self.state, self.project.main_checkout, former)
        if (place := load_place(self.state.folder)) and place.project == str(self.project.main_checkout):
            # Another project may have been started there since.
            former += tuple(Path(path) for path in place.former_projects if not os.path.lexists(path))
        folders = self._named(self.settings.transcripts, transcripts)
        scope = Scope(self.project.root, (*self.project.checkouts, *former), transcript_folders=folders)
        return beads_scope(self.store_path, self.project, scope) if self.beads == self.store_path else scope

    def orphaned_stores(self, scope: Scope) -> list[Path]:
        """Return the other stores that seem to be this project's, as after a move or a rename."""
        likely = likely_stores(scope, self.project.main_checkout.name)
        return [store for store in likely if resolved(store) != self.store_path]

    def _named(self, by_project: dict[str, list[str]], given: tuple[str, ...]) -> tuple[Path, ...]:
        """Return the paths that the user's config lists for this project, and those given by flag."""
        ours = (paths for project, paths in by_project.items() if _expanded(project) in self.project.checkouts)
        return tuple(_expanded(path) for paths in (*ours, given) for path in paths)

    def instruction_files(self) -> dict[str, str]:
        """Return the text of each file that agents load at every start besides the index."""
        return read_instructions(self.project.root, own_instruction_files(self.project.root), self.store_path)


def open_workspace(
    project: Path | None = None, store: Path | None = None, *, found: Project | None = None
) -> Workspace:
    """Open what --project and --store mean. A caller that has `found` the project saves asking git again."""
    found = found or find_project(project)
    return _with_store(found, load_settings(found.root), find_beads(found, resolved(project or Path.cwd())), store)


def _with_store(project: Project, settings: Settings, beads: Path | None, named: Path | None) -> Workspace:
    store_path = resolved(named) if named else find_store(project, settings.store, beads)
    # Two spellings of one folder must share one lock and one log, unless this one has its own already.
    store_path = store_path if os.path.exists(State(store_path).ledger_path) else as_on_disk(store_path)
    if open_storage(store_path).traits.is_database:
        store_path = beads = redirected(store_path)
    if store_path.is_file():
        if store_path.name != INDEX:
            raise DreamError(f"{store_path} is a file, not a store.", f"Name the folder that holds {INDEX}.")
        store_path = store_path.parent
    return Workspace(project, store_path, settings, beads, named)


def _expanded(path: str) -> Path:
    return resolved(Path(path).expanduser())
