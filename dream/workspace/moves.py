"""Lets the state directory, which goes by its store's path, follow a store or a project that has moved."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from dream.journal.state import PLACE, Place, State, load_place
from dream.sources.claude_code import slug
from dream.util import records
from dream.util.errors import DreamError
from dream.util.files import exclusively, is_held_elsewhere, make_private_folder, write_private
from dream.util.paths import state_home
from dream.workspace.run_folders import MARKER, runs_in


def follow_move(state: State, project: Path, former_paths: tuple[Path, ...]) -> None:
    """Take over the state from before a move, if there was one. The next command finishes an interrupted takeover."""
    if not _is_out_of_date(state, project) and not any(_earlier_places(state, project, former_paths)):
        return
    with exclusively(state_home() / "moves.lock", "Another dream command is following a moved project."):
        if earlier := next(_earlier_places(state, project, former_paths), None):
            _take_over(state, earlier)
        if place := _is_out_of_date(state, project):
            with state.locked():
                _correct_paths(state, place, project)


def _is_out_of_date(state: State, project: Path) -> Place | None:
    place = load_place(state.folder)
    return place if place and (place.store != str(state.store) or place.has_project_moved_to(project)) else None


def _earlier_places(state: State, project: Path, former_paths: tuple[Path, ...]) -> Iterator[Place]:
    """Yield where the store was before, the likeliest first. A store with a log of its own keeps that."""
    if os.path.exists(state.write_path(1)):
        return
    for former in former_paths:
        old = State(_store_before(state.store, project, former))
        if not os.path.lexists(former) and old.folder != state.folder and old.ledger_path.exists():
            known = (load_place(old.folder) or Place("", "")).at(state.store, project)
            yield replace(known, store=str(old.store), project=str(former))
    for path in sorted(state_home().glob(f"*/{PLACE}"), key=os.path.getmtime, reverse=True):
        place = load_place(path.parent)
        if place and path.parent != state.folder and State(Path(place.store)).folder == path.parent:
            is_same = place.store == str(_store_before(state.store, project, Path(place.project)))
            if place.has_store_moved_to(state.store) or (is_same and place.has_project_moved_to(project)):
                yield place


def _store_before(store: Path, project: Path, former: Path) -> Path:
    if store.is_relative_to(project):
        return former / store.relative_to(project)
    return store.parent.with_name(slug(former)) / store.name if store.parent.name == slug(project) else store


def _take_over(state: State, place: Place) -> None:
    """Rename the earlier state directory to this one. What was paid for here since the move goes along."""
    old = State(Path(place.store)).folder
    if any(map(is_held_elsewhere, [*old.glob("**/*lock"), *state.folder.glob("**/*lock")])):
        raise DreamError(f"Another dream command is still working in {old}.", "Try again when it ends.")
    records.save(old / PLACE, place)
    for path in [*state.answers_folder.glob("*"), *state.runs_folder.glob("*"), *state.folder.glob("batches.json")]:
        if not (target := old / path.relative_to(state.folder)).exists():
            make_private_folder(target.parent)
            path.rename(target)
    shutil.rmtree(state.folder, ignore_errors=True)
    old.rename(state.folder)


def _correct_paths(state: State, place: Place, project: Path) -> None:
    from dream.schema.corpus import Manifest  # It is slow to import, and few commands follow a move.

    old_store, has_project_moved = Path(place.store), place.has_project_moved_to(project)
    old_name, moves = State(old_store).folder.name, {old_store: state.store}
    moves |= {Path(place.project): project} if has_project_moved else {}

    def moved(path: str) -> str:
        if old_name in (parts := Path(path).parts):  # The home may have moved as well.
            return str(state.folder.joinpath(*parts[parts.index(old_name) + 1 :]))
        old = next(filter(Path(path).is_relative_to, moves), None)
        return str(moves[old] / Path(path).relative_to(old)) if old else path

    for path in state.write_path(1).parent.glob("[0-9]*.json"):
        write = state.load_write(int(path.stem))
        files = [replace(file, path=moved(file.path)) for file in write.files]
        state.save_write(
            replace(write, files=files, new_folders=[*map(moved, write.new_folders)], run=moved(write.run))
        )
    for folder in runs_in(state.folder):
        write_private(folder / MARKER, str(state.store))
        with suppress(DreamError, OSError):
            manifest = records.load(folder / "manifest.json", Manifest, "")
            records.save(
                folder / "manifest.json", replace(manifest, project=moved(manifest.project), store=str(state.store))
            )
    ledger = state.ledger()
    state.save_ledger(replace(ledger, store=str(state.store), last_run=moved(ledger.last_run)))
    former = [*place.former_projects, *[place.project] * has_project_moved]
    left_behind = place.store if old_store != state.store and old_store.is_dir() else place.left_behind
    place = replace(place, former_projects=former, left_behind=left_behind)
    records.save(state.folder / PLACE, place.at(state.store, project))
