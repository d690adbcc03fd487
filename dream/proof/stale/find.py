"""Finds the stale claims of a store and of instruction files. `run` and `check-facts` both ask here.

That something does not exist proves little: notes name ignored files, other repositories and examples.
So git must show the commit that ended it, and the line must be older than that commit and not know of it.
"""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain

from dream.proof.git.repository import Repository
from dream.proof.stale.code import search_code
from dream.proof.stale.history import Hindsight, Timeline, knows_of
from dream.proof.stale.statements import (
    Statement,
    claimed_paths,
    code_claims,
    is_anchored,
    loose_folders_in,
    statements_of_file,
    statements_of_store,
)
from dream.schema.evidence import ClaimKind, ProbeResult, StaleClaim
from dream.store.dating import Dating
from dream.store.layout import IN_PROJECT
from dream.store.store import Store
from dream.util.text import MAY_TOUCH_A_PATH, nfc

_GONE = ("deleted", "renamed")
_BACKSLASH = re.compile(r"(?<=[\w.])\\(?=[^\W_])")
_ABSOLUTE_ON_WINDOWS = re.compile(r"[:%~\\]\\")
_LISTED_FILE = re.compile(r"[\s*+|-]*`([\w.-]+)`")
_UNSPACED = re.compile(MAY_TOUCH_A_PATH)


def find_stale(
    store: Store | None, instructions: Mapping[str, str], repository: Repository, *, paths_only: bool = False
) -> list[StaleClaim]:
    """`instructions` has the text of each instruction file, by its path in the project."""
    of_store = list(statements_of_store(store)) if store else []
    of_files = [
        statement for name, text in instructions.items() for statement in statements_of_file(IN_PROJECT + name, text)
    ]
    paths = {statement: list(_removed_paths_of(statement, repository, store)) for statement in of_store}
    paths |= {statement: list(_removed_paths_of(statement, repository, None)) for statement in of_files}
    claims = {said: [] if paths_only else list(code_claims(said.text, is_code=said.is_code)) for said in paths}
    bare_names = {result.path for result in chain(*paths.values()) if result.place and "/" not in result.path}
    named_files, endings = search_code(repository, frozenset(chain(*claims.values())), frozenset(bare_names))

    def ended_in(statement: Statement) -> Iterator[tuple[ClaimKind, ProbeResult]]:
        yield from (("path", gone) for gone in paths[statement] if gone.path not in named_files)
        yield from (("path", gone) for gone in _removed_from_its_section(statement, repository))
        yield from ((claim.kind, endings[claim]) for claim in claims[statement] if claim in endings)

    def stale_among(statements: list[Statement], timeline: Timeline) -> list[StaleClaim]:
        hindsight = Hindsight(((said, ending) for said in statements for _, ending in ended_in(said)), timeline)
        excuses = (timeline.tells_history, timeline.speaks_of, hindsight.excuses)
        found: dict[tuple[int, str, str, str], StaleClaim] = {}
        for statement in statements:
            for kind, ending in ended_in(statement):
                if not any(excuse(ending, statement) for excuse in excuses):
                    claim = _claim(kind, ending, statement, repository)
                    found.setdefault((claim.line, claim.file, claim.subject, claim.sentence), claim)
        return list(found.values())

    in_store = stale_among(of_store, Timeline(Dating(store.root), repository)) if store else []
    return in_store + stale_among(of_files, Timeline.of_instructions(instructions, repository))


def removed_paths(text: str, repository: Repository) -> Iterator[ProbeResult]:
    """Yield the paths that are gone, and that a text which has no date does not know to be."""
    results = map(repository.probe, _named_paths(text, repository))
    return (result for result in results if result.outcome in _GONE and not knows_of(text, result))


def _claim(kind: ClaimKind, result: ProbeResult, statement: Statement, git: Repository) -> StaleClaim:
    is_rooted = not result.place and (is_anchored(result.path, statement.text) or git.had_folder(result.path))
    is_certain = kind == "path" and ("/" in result.path or is_rooted)
    note = statement.note.path if statement.note else statement.file
    sentence = "" if statement.is_label else statement.text
    line = statement.line_of(result.word)
    if result.renamed_to and "/" not in result.path and git.had_folder(result.place or result.path):
        # Without its slash, the name of a folder is also a plain word, which must not follow the move.
        result = replace(result, path=f"{result.path}/", renamed_to=f"{result.renamed_to}/")
    return StaleClaim(kind, statement.file, line, note, sentence, result, is_certain)


def _removed_paths_of(statement: Statement, repository: Repository, store: Store | None) -> Iterator[ProbeResult]:
    folder = posixpath.dirname(statement.file.removeprefix(IN_PROJECT))
    for path in _named_paths(statement.text, repository):
        result, beside = repository.probe(path), posixpath.normpath(posixpath.join(folder, path))
        if store:
            # `check-index` sees to what notes say of each other.
            if beside in store or (result.place and (repository.root / result.place).is_relative_to(store.root)):
                continue
        elif folder and (near := repository.probe(beside)).outcome != "unknown" and result.outcome != "exists":
            result = replace(near, path=result.path, place=near.place or beside)
        if result.outcome in _GONE:
            yield result


def _removed_from_its_section(statement: Statement, repository: Repository) -> Iterator[ProbeResult]:
    """A bare name may be any folder's file, unless it opens an item under a heading that names the folder."""
    listed = _LISTED_FILE.match(statement.text)
    if listed and repository.lost_a_file_named(listed[1]) and (folder := statement.folder_of_its_section()):
        result = repository.probe(folder + listed[1])
        if result.outcome == "deleted":
            yield replace(result, path=listed[1], place=result.place or result.path)


def _named_paths(text: str, repository: Repository) -> Iterator[str]:
    text = nfc(text) if _ABSOLUTE_ON_WINDOWS.search(text) else _BACKSLASH.sub("/", nfc(text))
    moved = (path for path in loose_folders_in(text) if repository.probe(path).renamed_to)
    for path in dict.fromkeys([*claimed_paths(text), *_paths_inside_words(text, repository), *moved]):
        is_bare_name = "/" not in path and not is_anchored(path, text)
        if not is_bare_name or (f"`{path}`" in text and not repository.may_have_a_file_named(path)):
            yield path


def _paths_inside_words(text: str, repository: Repository) -> Iterator[str]:
    """Yield the files named in a script that puts no spaces around them, unless git knows the whole word."""
    for run in () if text.isascii() else re.findall(r"[\w.@+/-]+", re.sub(r"`[^`]*`", " ", text)):
        inner = [path for path in claimed_paths(_UNSPACED.sub(" ", run)) if path != run and not path.endswith("/")]
        if inner and repository.probe(run.rstrip(".")).outcome == "unknown":
            yield from inner
