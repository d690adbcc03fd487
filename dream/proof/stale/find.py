"""Finds the stale claims of a store and of instruction files. `run` and `check-facts` both ask here.

That something does not exist proves little: notes name ignored files, other repositories and examples.
So git must show the commit that ended it, and the line must be older than that commit and not know of it.
"""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain

from dream.proof.git.repository import Repository
from dream.proof.stale.claims import code_claims, paths_in
from dream.proof.stale.code import Code
from dream.proof.stale.statements import Statement, statements_of_file, statements_of_store
from dream.proof.stale.writing import Writing
from dream.schema.evidence import ClaimKind, ProbeResult, StaleClaim
from dream.store.dating import Dating
from dream.store.store import Store
from dream.util.git import literal
from dream.util.text import MAY_TOUCH_A_PATH, nfc

_BACKSLASH = re.compile(r"(?<=[\w.])\\(?=[^\W_])")
_ABSOLUTE_ON_WINDOWS = re.compile(r"[:%~\\]\\")
_UNSPACED = re.compile(MAY_TOUCH_A_PATH)


@dataclass(frozen=True)
class Stale:
    in_store: list[StaleClaim]
    in_instructions: list[StaleClaim]


def find_stale(
    store: Store | None, instructions: Mapping[str, str], repository: Repository, *, paths_only: bool = False
) -> Stale:
    """`instructions` has the text of each instruction file, by its path in the project."""
    of_store = list(statements_of_store(store)) if store else []
    of_files = [statement for name, text in instructions.items() for statement in statements_of_file(name, text)]
    paths = {statement: list(_removed_paths(statement, repository, store)) for statement in of_store}
    paths |= {statement: list(_removed_paths(statement, repository, None)) for statement in of_files}
    claims = {said: [] if paths_only else list(code_claims(said.text, is_code=said.is_code)) for said in paths}
    bare_names = {result.path for result in chain(*paths.values()) if result.place and "/" not in result.path}
    code = Code(repository, set(chain(*claims.values())), bare_names)
    endings = code.endings()

    def stale_among(statements: list[Statement], writing: Writing) -> list[StaleClaim]:
        found: dict[tuple[int, str, str], StaleClaim] = {}
        for statement in statements:
            ended: list[tuple[ClaimKind, str, ProbeResult]]
            ended = [("path", gone.path, gone) for gone in paths[statement] if gone.path not in code.named_files]
            ended += [(claim.kind, claim.name, endings[claim]) for claim in claims[statement] if claim in endings]
            for kind, word, result in ended:
                if line := writing.line_that_relies_on(word, result, statement):
                    claim = _claim(kind, result, statement, line, repository)
                    found.setdefault((line, claim.file, claim.subject), claim)
        return list(found.values())

    in_files = Writing(Dating(repository.root, [*map(literal, instructions)]), repository, may_be_imported=False)
    in_store = stale_among(of_store, Writing(Dating(store.root), repository)) if store else []
    return Stale(in_store, stale_among(of_files, in_files))


def _claim(kind: ClaimKind, result: ProbeResult, statement: Statement, line: int, git: Repository) -> StaleClaim:
    is_rooted = not result.place and (f"./{result.path}" in statement.text or git.had_folder(result.path))
    is_certain = kind == "path" and ("/" in result.path or is_rooted)
    note, sentence = statement.note.path if statement.note else "", "" if statement.is_label else statement.text
    return StaleClaim(kind, statement.file, line, note, sentence, result, is_certain)


def _removed_paths(statement: Statement, repository: Repository, store: Store | None) -> Iterator[ProbeResult]:
    text, folder = nfc(statement.text), posixpath.dirname(statement.file)
    text = text if _ABSOLUTE_ON_WINDOWS.search(text) else _BACKSLASH.sub("/", text)
    for path in dict.fromkeys([*paths_in(text), *_paths_inside_words(text, repository)]):
        is_bare_name = "/" not in path and f"./{path}" not in text
        if is_bare_name and (f"`{path}`" not in text or repository.has_ending_in(path)):
            continue
        result, beside = repository.probe(path), posixpath.normpath(posixpath.join(folder, path))
        if store:
            # `check-index` sees to what notes say of each other.
            if beside in store or (result.place and (repository.root / result.place).is_relative_to(store.root)):
                continue
        elif folder and (near := repository.probe(beside)).outcome != "unknown" and result.outcome != "exists":
            result = replace(near, path=result.path, place=near.place or beside)
        if result.outcome in ("deleted", "renamed"):
            yield result


def _paths_inside_words(text: str, repository: Repository) -> Iterator[str]:
    """Yield the files named in a script that puts no spaces around them, unless git knows the whole word."""
    for run in () if text.isascii() else re.findall(r"[\w.@+/-]+", re.sub(r"`[^`]*`", " ", text)):
        inner = [path for path in paths_in(_UNSPACED.sub(" ", run)) if path != run and not path.endswith("/")]
        if inner and repository.probe(run.rstrip(".")).outcome == "unknown":
            yield from inner
