"""The changes that `remember` and `forget` make."""

import re

from dream.base.frontmatter import yaml_scalar
from dream.base.text import newline_of, one_line, with_newlines
from dream.data.changes import Change
from dream.store.folder import Store
from dream.store.history import event_line, replaced_line, with_history
from dream.store.index import index_of
from dream.store.index_edits import list_note, plain_label, remove_entry, unlink, write_hook
from dream.store.layout import INDEX, SHELF
from dream.store.new_note import DATE_KEYS
from dream.store.note import HISTORY, Note, note_of, parse_note
from dream.store.note_changes import shelve


def remember(store: Store, change: Change, today: str) -> None:
    hook = plain_label(change.body).removesuffix(".")
    newline = newline_of(store.text(change.note) or store.text(INDEX))
    body = with_newlines(change.body + "\n", newline)
    if store.has_note(change.note):
        text = _updated(note_of(store, change.note), change, body, hook, today)
    else:
        fields = {"name": change.key, "description": hook, "type": change.type, "author": change.author}
        lines = "".join(f"{name}: {yaml_scalar(value)}\n" for name, value in fields.items())
        front = with_newlines(f"---\n{lines}recorded: {change.proved_at}\n---\n\n", newline)
        # Only a note's last History heading counts, so the text may have one of its own.
        has_heading = parse_note(change.note, front + body).history
        text = front + body + (newline + HISTORY + newline if has_heading else "")
    store.put(change.note, text)
    if entry := index_of(store).entry_of(change.note):
        write_hook(store, entry, hook)
    else:
        list_note(store, change.note, plain_label(change.key.replace("\\", " "), 60), hook)


def forget(store: Store, change: Change, today: str) -> None:
    # `retired` is the word that stops older evidence even where the state directory is lost.
    shelve(store, change.note, "", today, f"retired: forgotten by {change.author}", "")


def purge(store: Store, change: Change, _today: str) -> None:
    """`entries` are the note's files, on the shelf and off it."""
    for path in change.entries:
        while links := index_of(store).links_to(path):
            before = store.text(links[0].page)
            if links[0].is_listed:
                remove_entry(store, links[0])
            else:
                unlink(store, links[0])
            if store.text(links[0].page) == before:
                break
        if path in store:
            store.put(path, None)


def shelved_name(path: str) -> re.Pattern[str]:
    """Matches the names that a note can get on the shelf."""
    return re.compile(rf"{re.escape(SHELF + path[:-3])}(?:-\d+)?{re.escape(path[-3:])}")


def _updated(old: Note, change: Change, body: str, hook: str, today: str) -> str:
    newline = newline_of(old.text)
    lines = [replaced_line(today, old.live, change.body)] if one_line(old.live) != one_line(change.body) else []
    lines += [event_line(today, f"the hook was “{change.hook.old}”")] if change.hook else []
    said = f"{old.live}\n{change.body}\n{change.hook.old if change.hook else ''}"
    if plain_label(old.description, 1_000).rstrip(".…") not in plain_label(said, len(said)):
        lines.append(event_line(today, f"the description was “{old.description}”"))
    lines.append(event_line(today, f"remembered by {change.author}"))
    front = old.text[: old.front.end]
    dates = dict.fromkeys(set(DATE_KEYS) - {"created"}, change.proved_at)
    for name, value in {"description": hook, "author": change.author, **dates}.items():
        front = _with_field(front, name, value) if old.front.field(name) else front
    is_retyped = change.type not in ("", old.type)
    if not front and (is_retyped or body.lstrip().startswith("---")):
        front = with_newlines(f"---\nname: {yaml_scalar(change.key)}\n---\n", newline)
    if is_retyped:
        front = _with_field(front, "type", change.type)
    front = front.rstrip("\r\n") + newline * 2 if front else ""
    history = old.history or HISTORY + newline * 2
    return with_history(parse_note(old.path, front + body + newline + history), lines)


def _with_field(front: str, name: str, value: str) -> str:
    if field := parse_note("", front + "\n").front.field(name):
        gap = "" if front[field.start - 1] in " \t" else " "
        return front[: field.start] + gap + yaml_scalar(value) + front[field.end :]
    closing = len(front.rstrip()) - len("---") if front.rstrip().endswith(("\n---", "\n...")) else len(front)
    return f"{front[:closing]}{name}: {yaml_scalar(value)}{newline_of(front)}{front[closing:]}"
