"""Edits single entries of an index in the owner's own style, and makes the links to a file follow it."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Mapping
from itertools import islice, pairwise
from typing import NamedTuple

from dream.redact.redactor import redact
from dream.schema.answers import Edit
from dream.store.layout import INDEX, is_dropped_lines, is_shelved, is_sub_index
from dream.store.markdown.blocks import end_of_block, title_level, title_words, titles_above
from dream.store.markdown.index import Entry, index_of, listed_on
from dream.store.markdown.note import QUOTED, note_of
from dream.store.markdown.page import (
    ITEM,
    UNBULLETED,
    Definition,
    Line,
    Link,
    cell_spans,
    definition_on,
    find_links,
    is_relative,
    read_page,
    resolve,
)
from dream.store.store import Conflict, Store
from dream.util.text import newline_of, one_line

_LONGEST_BLURB = 150
_DEFAULT_SEPARATOR = " — "
_OLD_TEXT = re.compile(r"- \d{4}-\d\d-\d\d: (?:the \w+ )?(?:was|added) “")
_STYLE_SAMPLE = 40
_NAMES_WORTH_A_SEARCH = 40


class _Splice(NamedTuple):
    start: int
    end: int
    new: list[str]


def splice(store: Store, page: str, start: int, end: int, new: list[str]) -> None:
    """Replace lines `start` to `end` of an index. New lines come without line ends."""
    _splice_all(store, page, index_of(store).pages[page], [_Splice(start, end, new)])


def link_target(page: str, path: str) -> str:
    relative = _relative(page, path)
    if re.match(r"[^/]*:(?! )", relative):  # Or it would read as a URL.
        relative = f"./{relative}"
    return re.sub(r"[%#()<>\s\\\"':|]|^~", lambda mark: "".join(f"%{b:02X}" for b in mark[0].encode()), relative)


def plain_label(text: str, limit: int = _LONGEST_BLURB) -> str:
    """Return text from a note, made safe to stand in an index line."""
    text = re.sub(r"!?\[([^\[\]]*)\]\([^)]{0,2000}\)|\[\[([^\[\]]*)\]\]", r"\1\2", redact(text))
    text = one_line(re.sub(r"<!--|-->|\*\*| (?=[·•] )", "", text).translate(str.maketrans("[]·•|", "(),,/")), limit)
    return text.replace("`", "") if text.count("`") % 2 else text


def list_note(store: Store, path: str, title: str = "", blurb: str = "", heading: str = "") -> None:
    """Give a file its line in the index. The title and the blurb default to what the file says."""
    own_title, own_blurb = _own_labels(store, path)
    number, neighbour = _place_for(store, note_of(store, path).type, heading)
    lines = index_of(store).pages[INDEX]
    new = [_entry_line(store, neighbour, path, title or own_title, blurb or own_blurb)]
    titles = [] if neighbour else titles_above(lines)
    while titles and number and (lead_in := next((t for t in titles[number - 1] if t.kind == "lead-in"), None)):
        number, new = lead_in.block.start, [new[0], ""]  # It is no item of a list such as "Never do this:".
    above = lines[number - 1].role if number and not neighbour else "blank"
    is_tight = above == "heading" and any((a.role, b.role) == ("heading", "item") for a, b in pairwise(lines))
    if above not in ("blank", "item") and not is_tight:
        new.insert(0, "")
    splice(store, INDEX, number, number, new)
    if not index_of(store).entry_of(path):
        raise Conflict(f"{INDEX} ends inside an open comment or code fence; close it")


def plain_entry(store: Store, path: str) -> str:
    """Return a line for the note in the usual style, from what the note says."""
    title, blurb = _own_labels(store, path)
    return f"- [{title}]({link_target(INDEX, path)})" + (_DEFAULT_SEPARATOR + blurb if blurb else "")


def set_blurb(store: Store, path: str, edit: Edit) -> None:
    entry = index_of(store).entry_of(path)
    if entry is None:
        if edit.old:
            raise Conflict(f"the index no longer lists {path}")
        list_note(store, path, blurb=edit.new)
    elif entry.blurb != edit.new:
        if edit.old and redact(entry.blurb) != edit.old:
            raise Conflict(f"the hook of {path} has changed")
        write_blurb(store, entry, edit.new)


def write_blurb(store: Store, entry: Entry, blurb: str) -> None:
    (start, end), text = entry.blurb_span, entry.line.text
    blurb = re.sub(r"(?<!\\)\|", r"\\|", blurb) if entry.line.role == "row" else blurb
    if start == end and not text[entry.link.raw.end : start].strip("*_ "):
        blurb = _separator(index_of(store).entries_in(entry.page)) + blurb
    if start == end and not entry.is_alone and text[end:].strip() and entry.line.role == "item":
        # What follows was an entry only by standing side by side; the dot keeps it one.
        text = text[:end] + re.sub(r"^(?:[\s,;/+&·•、，]|and\b)+", " · ", text[end:])
    comments = (comment for line in entry.continuation for comment in re.findall(r"<!--.*?(?:-->|$)", line.text))
    line = " ".join([text[:start] + blurb + text[end:], *comments])
    splice(store, entry.page, entry.number, entry.end, [line])


def set_title(store: Store, path: str, edit: Edit) -> None:
    entry = index_of(store).entry_of(path)
    if entry is None or entry.link.raw.form != "inline" or entry.title == edit.new:
        return
    if redact(entry.title) != edit.old:
        raise Conflict(f"the title of {path} has changed")
    start = entry.link.raw.start + 1
    _replace_on_line(store, entry, start, start + len(entry.title), edit.new)


def remove_entry(store: Store, entry: Entry) -> str:
    """Take one entry out, leaving its neighbours on the line. Return the text that went."""
    cut, gone = _without_entry(entry)
    splice(store, entry.page, *cut)
    return gone


def remove_entries(store: Store, paths: list[str]) -> list[tuple[Entry, str]]:
    """Take out every entry of these notes, and return each with the text that went.

    The index is read again only for entries that share a line or are nested in one another.
    """
    removed = []
    while entries := list(filter(None, map((index := index_of(store)).entry_of, paths))):
        cuts: dict[str, list[_Splice]] = {}
        for entry in sorted(entries, key=lambda entry: entry.number):
            earlier = cuts.setdefault(entry.page, [])
            if not earlier or earlier[-1].end <= entry.number:
                cut, gone = _without_entry(entry)
                earlier.append(cut)
                removed.append((entry, gone))
        for page, splices in cuts.items():
            _splice_all(store, page, index.pages[page], splices)
        paths = [entry.link.path for entry in entries]
    return removed


def unlink(store: Store, mention: Entry, *, names_path: bool = False) -> None:
    """Replace a link with its words, and if asked with its path as plain text too."""
    link = mention.link.raw
    words = link.text + (f" (`{link.target}`)" if names_path and link.target not in link.text else "")
    _replace_on_line(store, mention, link.start, link.end, words)


def redirect_links(store: Store, targets: Mapping[str, str], pages: list[str], *, successor: str = "") -> None:
    """Point the links in these files at their new targets. Those in live text go to the successor, if there is one."""
    rewritten, for_live_text = {}, dict.fromkeys(targets, successor) if successor else targets
    for page in pages:
        note = note_of(store, page) if store.has_note(page) else None
        position, lines = 0, []
        for line in read_page(store, page):
            is_live = note.is_live_in_file(position) if note else not is_shelved(page)
            is_quoted = _quotes_old_text(line) or line.raw.startswith(QUOTED)
            if is_live or not (is_quoted or (note and position < note.front.end)):
                lines.append(_redirected(page, line, (for_live_text if is_live else targets).get, page))
            else:
                lines.append(line.raw)
            position += len(line.raw)
        rewritten[page] = "".join(lines)
    for page, text in rewritten.items():
        if text != store.text(page):
            store.put(page, text)


def rebased(store: Store, text: str, source: str, page: str, moves: Mapping[str, str] | None = None) -> str:
    """Return text of `source`, with links that lead to the same files from `page`, even to those that move too."""
    if posixpath.dirname(source) == posixpath.dirname(page):
        return text
    moved = moves or {}
    lines = read_page(store, source, text)
    return "".join(
        line.raw if _quotes_old_text(line) else _redirected(source, line, lambda path: moved.get(path, path), page)
        for line in lines
    )


def files_that_may_link_to(store: Store, paths: list[str]) -> list[str]:
    """Return the indexes, and the other notes, shelved or not, less those that plainly have no such link."""
    names = {name for note in (note_of(store, path) for path in paths) for name in (note.stem, note.key)}
    signs = [re.findall(r"[A-Za-z0-9]+", name) for name in names] if len(names) <= _NAMES_WORTH_A_SEARCH else [[]]
    shelved = (path for path in store.paths() if is_shelved(path) and not is_dropped_lines(path))
    notes = sorted({*store.notes(), *shelved}.difference(paths, store.disk.symlinks))
    linking = (note for note in notes if any(all(map(store.text(note).__contains__, words)) for words in signs))
    return [*index_of(store).pages, *linking]


def find_heading(lines: list[Line], heading: str) -> int | None:
    """Return the line of the heading, even if it is underlined or was folded into a bold line."""
    titles = (at for at in range(len(lines)) if title_level(lines, at))
    return next((at for at in titles if title_words(lines[at]).casefold() == heading.casefold()), None)


def place_in_section(lines: list[Line], heading: int) -> tuple[int, Entry | None]:
    end = next((at for at in range(heading + 1, len(lines)) if title_level(lines, at)), len(lines))
    for number in range(end - 1, heading, -1):
        if lines[number].entries and not lines[number].indent:
            return end_of_block(lines, number), Entry(INDEX, lines, number, lines[number].entries[0])
    while lines[end - 1].role == "blank":
        end -= 1
    return end, None


def _without_entry(entry: Entry) -> tuple[_Splice, str]:
    text, link, last = entry.line.text, entry.link.raw, entry.end
    if entry.is_alone:
        gone = " ".join(line.text for line in entry.lines[entry.number : last])
        # A comment that opens or closes on this line has its other end elsewhere.
        comment = re.search(r"<!--(?!.*-->).*|^(?:(?!<!--).)*-->", text) if text != entry.line.visible else None
        nested = entry.lines[last : end_of_block(entry.lines, entry.number)]
        first = next((line for line in nested if line.raw.strip()), None)
        if first and not first.entries and not comment:
            # What is nested in the entry still needs its subject.
            return _Splice(entry.number, last, [text[: link.start].rstrip("*_") + link.text]), gone
        step = first.indent - entry.line.indent if first else 0
        outdented = [re.sub(rf"^ {{0,{step}}}", "", line.text.expandtabs(4)) for line in nested]
        return _Splice(entry.number, last + len(nested), ([comment[0]] if comment else []) + outdented), gone
    siblings = listed_on(entry.line)
    position = siblings.index(entry.link)
    if position + 1 < len(siblings):
        start, end = link.start, siblings[position + 1].raw.start
    else:
        previous = Entry(entry.page, entry.lines, entry.number, siblings[position - 1])
        start, end = previous.tail_span[1], entry.tail_span[1]
        if not previous.blurb and entry.blurb and not re.search(r"[·•|]", text[start : link.start]):
            end, last = link.end, entry.number + 1  # The blurb is shared by the whole row of links.
    return _Splice(entry.number, last, [text[:start] + text[end:]]), text[start:end].strip(" ·•|,")


def _splice_all(store: Store, page: str, old: list[Line], splices: list[_Splice]) -> None:
    """Make splices that are in order and do not overlap."""
    lines, newline = [line.raw for line in old], newline_of(store.text(page))
    lacks_final_newline = bool(lines) and not lines[-1].endswith(("\n", "\r"))
    if lacks_final_newline:
        lines[-1] += newline
    for start, end, new in reversed(splices):
        lines[start:end] = [line + newline for line in new]
    text = "".join(lines)
    store.put(page, text.removesuffix(newline) if lacks_final_newline else text)


def _own_labels(store: Store, path: str) -> tuple[str, str]:
    if store.is_skipped(path) or is_sub_index(path):
        return plain_label(path[:-3]), "more notes" if is_sub_index(path) else ""
    note = note_of(store, path)
    return plain_label(note.title, 60) or path, plain_label(note.description or note.opening).removesuffix(".")


def _replace_on_line(store: Store, entry: Entry, start: int, end: int, new: str) -> None:
    text = entry.line.text
    splice(store, entry.page, entry.number, entry.number + 1, [text[:start] + new + text[end:]])


def _place_for(store: Store, note_type: str, heading: str) -> tuple[int, Entry | None]:
    """Return the line at which a new entry goes, and the entry above it."""
    index = index_of(store)
    lines = index.pages[INDEX]
    if heading and (number := find_heading(lines, heading)) is not None:
        return place_in_section(lines, number)
    from_the_end = (entry for entry in index.each_entry_in(INDEX, backwards=True) if not entry.line.indent)
    entries = list(islice(from_the_end, 400))[::-1]
    notes = [entry for entry in entries if not is_sub_index(entry.link.path)]
    is_sectioned = notes and any(line.role == "heading" for line in lines[notes[0].number :])
    if is_sectioned:
        notes = [entry for entry in notes if note_of(store, entry.link.path).type == note_type] or notes
    if notes or entries:
        last = (notes or entries)[-1]
        return end_of_block(lines, last.number), last
    return len(lines), None


def _entry_line(store: Store, neighbour: Entry | None, path: str, title: str, blurb: str) -> str:
    peers = list(islice(index_of(store).each_entry_in(INDEX), _STYLE_SAMPLE))
    link = _link_like(peers, path, title)
    if neighbour and neighbour.line.role == "row":
        cells, link_at, blurb_at = cell_spans(neighbour.line), neighbour.link.raw.start, neighbour.blurb_span[0]
        blurb = blurb.replace("|", "\\|")
        if blurb_at == neighbour.link.raw.end and blurb:
            link, blurb_at = link + _DEFAULT_SEPARATOR + blurb, -1
        row = (link if a <= link_at < b else blurb if a <= blurb_at <= b else "" for a, b in cells)
        return "| " + " | ".join(row) + " |"
    item = ITEM.match(neighbour.line.visible) if neighbour else None
    line = link + (_separator(peers) + blurb if blurb else "")
    if not item:
        return line if neighbour and UNBULLETED.match(line) else f"- {line}"
    return re.sub(r"\d+", lambda number: str(int(number[0]) + 1), item[0]) + line


def _link_like(peers: list[Entry], path: str, title: str) -> str:
    def style(entry: Entry) -> tuple[str, str]:
        text, link = entry.line.visible, entry.link.raw
        form = "code" if text[link.start] == "`" else link.form
        return form, "**" if text[: link.start].endswith("**") and text.startswith("**", link.end) else ""

    form, bold = Counter(map(style, peers)).most_common(1)[0][0] if peers else ("inline", "")
    simple = {"wiki": f"[[{path[:-3]}]]", "bare": path, "code": f"`{path}`"} if re.fullmatch(r"[\w./-]+", path) else {}
    return bold + simple.get(form, f"[{title}]({link_target(INDEX, path)})") + bold


def _separator(peers: list[Entry]) -> str:
    seen = Counter(
        entry.line.visible[entry.link.raw.end : entry.tail_span[0]].lstrip("*_")
        for entry in peers[:_STYLE_SAMPLE]
        if entry.line.role == "item" and entry.line.visible[slice(*entry.tail_span)]
    )
    usual = seen.most_common(1)[0][0] if seen else ""
    return usual if usual.strip() and "*" not in usual else _DEFAULT_SEPARATOR


def _quotes_old_text(line: Line) -> bool:
    return bool(_OLD_TEXT.match(line.raw))


def _redirected(page: str, line: Line, target_for: Callable[[str], str | None], new_page: str) -> str:
    """Return the line of `page` as it is to stand in `new_page`."""
    text, folder = line.raw, posixpath.dirname(page)
    definition = definition_on(line.visible) if line.role == "definition" else None
    targets = _rebased_targets(line, definition, folder, posixpath.dirname(new_page))
    if definition and (new := target_for(resolve(folder, definition.target))):
        targets[definition.target_span] = link_target(new_page, new)
    for link in line.links:
        new = target_for(link.path)
        # A wiki link without a folder finds its note from the shelf too.
        finds_it = is_shelved(new_page) and link.raw.form == "wiki" and "/" not in link.raw.target
        if new and link.raw.form != "reference" and not finds_it:
            targets[link.raw.target_span] = _written(new_page, link, new)
    for (start, end), target in sorted(targets.items(), reverse=True):
        text = text[:start] + target + text[end:]
    return text


def _rebased_targets(
    line: Line, definition: Definition | None, folder: str, new_folder: str
) -> dict[tuple[int, int], str]:
    """Return the line's relative targets as seen from another folder, be they images, folders or outside the store."""
    if folder == new_folder or "]" not in line.visible:
        return {}
    spans = [link.target_span for link in find_links(line.visible, frozenset()) if link.form in ("inline", "image")]
    way_back = link_target(f"{new_folder}/page", folder)
    return {
        (start, end): posixpath.normpath(f"{way_back}/{target}") + "/" * target.endswith("/")
        for start, end in ([definition.target_span] if definition else spans)
        if is_relative(target := line.raw[start:end]) and not (definition and " " in target)
    }


def _written(page: str, link: Link, path: str) -> str:
    if link.raw.form == "inline":
        return link_target(page, path)
    relative = _relative(page, path)
    keeps_extension = link.raw.form == "bare" or link.raw.target.lower().endswith(".md")
    return relative if keeps_extension else relative[:-3]


def _relative(page: str, path: str) -> str:
    return posixpath.relpath(f"/{path}", posixpath.dirname(f"/{page}"))
