"""`dream remember` writes one memory, and names those that say nearly the same."""

from collections.abc import Iterator

from dream.analyze.semantic import notes_like
from dream.changes.kinds.manual import Remember
from dream.journal.state import State
from dream.memories.memories import (
    Memory,
    Response,
    derived_key,
    is_letter,
    memories_of,
    named,
    plain_key,
    shelved_memories,
)
from dream.memories.writing import Author, writing
from dream.proof.structure import check_safe
from dream.redact.redactor import Redactor
from dream.schema.answers import Edit
from dream.store.layout import INDEX, KEY_TYPES, LONGEST_KEY, MOST_BYTES, is_fit_for_a_note, type_in
from dream.store.markdown.index import index_of
from dream.store.markdown.index_edits import plain_label
from dream.store.markdown.loaded import first_unloaded_line
from dream.store.store import Store
from dream.util.dates import now
from dream.util.errors import DreamError, with_hint
from dream.util.files import exclusively
from dream.util.paths import state_home
from dream.util.text import one_line, printable, with_newlines
from dream.util.words import terms
from dream.workspace.workspace import Workspace

_LEAST_OVERLAP = 0.6
_MOST_DUPLICATES = 3
_LONGEST_STEM_BYTES = 200


def remember(workspace: Workspace, text: str, author: Author, *, key: str | None = None, kind: str = "") -> Response:
    text = _checked_text(text, key or "", Redactor(workspace.settings.redact))
    key, kind = None if key is None else _checked_key(key), kind.strip().lower()
    if kind not in ("", *KEY_TYPES):
        raise DreamError(f"“{kind}” is not a type. Nothing was written.", f"Use one of {', '.join(KEY_TYPES)}.")
    if workspace.store_path.is_dir():
        return _write(workspace, text, author, key, kind)
    # While one command is making a project's first store, another would choose a different folder for it.
    with exclusively(state_home() / "first-store.lock", "Another dream command is making a store."):
        return _write(workspace.with_store_found_again(), text, author, key, kind)


def _write(workspace: Workspace, text: str, author: Author, given_key: str | None, kind: str) -> Response:
    with writing(workspace) as write:
        store, memories = write.store, memories_of(write.store)
        key = given_key or derived_key(text, kind if _has_typed_keys(memories) else "")
        old = named(memories, key, or_path=False)
        if old and not given_key:
            raise DreamError(
                f"The key {key} is taken, and holds: “{_preview(old, 300)}” Nothing was written.",
                f"Give this one a key of its own with --key, or replace that text with --key {key}.",
            )
        key, path = (old.key, old.path) if old else (key, _path_for(store, key))
        change = Remember(note=path, reason=f"Remembered by {author.name}.", body=text, key=key, author=author.name)
        change.type = kind or ("" if old else type_in(key) or "general")
        change.owner_wrote, change.proved_at = author.is_owner, now()
        if old:
            change.edits = [Edit(Redactor(workspace.settings.redact).clean(old.text), text)]
            if (blurb := index_of(store).blurb_of(path)) not in ("", plain_label(old.text).removesuffix(".")):
                change.blurb = Edit(plain_label(blurb, 1_000), "")
        draft = store
        if not old or old.text != text or kind not in ("", old.type) or author.is_owner:
            draft = write.draft(change)
            write.save("remember", change, draft)
    action = "updated" if old else "remembered"
    others = [memory for memory in memories if memory is not old]
    notices = [
        *write.notices,
        *_duplicates(text, others, store, workspace.state),
        *_notices(draft, change, is_new=not old),
    ]
    return Response(
        {"action": action, "key": key, "value": text},
        f"{action.capitalize()} [{key}]: {one_line(text, 80)}",
        [f"Store: {workspace.store_path}", *notices],
    )


def _has_typed_keys(memories: list[Memory]) -> bool:
    """Return whether most keys begin with a type, as in Gas Town, which knows a memory's type only from its key."""
    return 2 * sum(bool(type_in(memory.key)) for memory in memories) > len(memories)


def _checked_key(given: str) -> str:
    key = plain_key(given)
    if not key or len(key) > LONGEST_KEY or printable(given) != given or "\n" in given:
        raise DreamError(
            f"A key is one line of 1 to {LONGEST_KEY} printable characters. Nothing was written.",
            "Give another key, or none to have one made from the text.",
        )
    return key


def _path_for(store: Store, key: str) -> str:
    """Return an unused file name for a new memory. A key never chooses a folder."""
    is_safe = all(is_letter(letter) or letter in "._-" for letter in key) and is_letter(key[0])
    is_safe = is_safe and not key.lower().endswith(".md")  # A wiki link to x.md.md would lead to x.md.
    stem = (key if is_safe else derived_key(key)).encode()[:_LONGEST_STEM_BYTES].decode("utf-8", "ignore")
    if not is_fit_for_a_note(stem):
        stem = f"note-{stem}"
    return store.unused_name(f"{stem}.md")


def _checked_text(given: str, key: str, redactor: Redactor) -> str:
    text = with_newlines(given).removeprefix("\ufeff").lstrip("\n").rstrip()
    codes = {objection.code for objection in check_safe(text, redactor)}
    if not text.strip():
        problem, hint = "A memory cannot be empty", "Give the fact to remember."
    elif found := redactor.notice(text) + redactor.notice(key):
        kinds = ", ".join(sorted({secret.kind for secret in found}))
        problem, hint = f"This looks like it holds a secret ({kinds})", "Say where the secret is kept instead."
    elif "control" in codes:
        problem, hint = "The text holds control characters or bytes that are not UTF-8", "Give it as plain text."
    elif len(text.encode()) > MOST_BYTES:
        problem, hint = f"The text is over {MOST_BYTES:,} bytes", "Keep one fact in each memory."
    elif "open-fence" in codes:
        problem, hint = "The text leaves a code fence open", "Close the fence."
    else:
        return text
    raise DreamError(f"{problem}. Nothing was written.", hint)


def _duplicates(text: str, others: list[Memory], store: Store, state: State) -> Iterator[str]:
    close = _near_duplicates(text, others)
    yield from (f"Near-duplicate: {memory.key} already says “{_preview(memory)}”" for memory in close)
    rest = {memory.path: memory for memory in others if memory not in close}
    try:
        alike = [rest[path] for path in notes_like(text, store, state) if path in rest]
    except DreamError as error:  # The memory is saved by now.
        yield f"Paraphrases were not looked for. {with_hint(error)}"
        return
    yield from (f"Perhaps the same in other words: {memory.key} says “{_preview(memory)}”" for memory in alike)


def _notices(store: Store, change: Remember, *, is_new: bool) -> Iterator[str]:
    shelved = shelved_memories(store)
    same_key = [memory for memory in shelved if is_new and memory.key == change.key]
    for memory in (_near_duplicates(change.body, shelved) or same_key)[:1]:
        record = one_line(memory.note.history.strip().rpartition("\n")[2].partition(" Its hook was")[0], 160)
        yield f"This was forgotten before: {memory.path} says “{_preview(memory)}” ({record.lstrip('- ')})"
    entry, cut = index_of(store).entry_of(change.note), first_unloaded_line(store)
    if entry and entry.page == INDEX and cut is not None and entry.number >= cut:
        yield f"Its line in {INDEX} lies past what Claude Code loads. `dream run` can shorten the index."


def _near_duplicates(text: str, memories: list[Memory]) -> list[Memory]:
    """Return the memories that say nearly the same, closest first. They are only named, and never merged."""
    said = terms(text)
    scored = [(_overlap(said, memory), memory) for memory in memories]
    return [memory for score, memory in sorted(scored, key=lambda pair: -pair[0]) if score >= _LEAST_OVERLAP][
        :_MOST_DUPLICATES
    ]


def _overlap(said: frozenset[str], memory: Memory) -> float:
    """Return the best overlap with the whole note or one paragraph, since a long note may hold several facts."""
    parts = map(terms, {memory.text, *memory.text.replace("\n- ", "\n\n").split("\n\n")})
    return max((2 * len(said & part) / (len(said) + len(part)) for part in parts if part), default=0)


def _preview(memory: Memory, limit: int = 120) -> str:
    return one_line(Redactor().clean(memory.text), limit)
