"""Makes export's second pass, which turns staged sources, notes and issues into passages.

Each source gets an account in the manifest, which says how many of its bytes were delivered, clipped or dropped.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from dream.bd import Bd
from dream.export.condense import LONGEST_COMMAND, CondensedTurn
from dream.export.shorten import clip
from dream.export.staging import StagedSource
from dream.journal.ledger import note_key, note_mark
from dream.proof.stale.find import find_stale
from dream.redact.redactor import Redactor
from dream.schema.corpus import Manifest, SourceAccount
from dream.schema.turns import Passage
from dream.sources import lane_of
from dream.sources.issues import ISSUES_LANE, Issue, closed_issues, file_in
from dream.sources.lines import read_lines
from dream.sources.protocol import Tally, UnreadableSource
from dream.store.layout import IN_PROJECT
from dream.store.markdown.note import note_of, show_note
from dream.store.store import Store
from dream.util.dates import is_before
from dream.util.errors import DreamError
from dream.util.text import count, digest, one_line, printable, utf8_size
from dream.workspace.project import is_kept_by_bd
from dream.workspace.workspace import Workspace

_PRIORITY = {"owner": 2, "script": 2, "agent": 1}
_MARKER_OVERHEAD = 130
"""A kept turn also costs its own marker, and that of a gap beside it."""
_TO_THE_MINUTE = len("2026-01-01T00:00")


class Delivery:
    """A delivery takes staged sources in time order, and passes on each turn once, however many files copy it."""

    def __init__(self, cap: int) -> None:
        self._cap = cap
        self._seen: set[int] = set()

    def skip(self, staged: StagedSource) -> None:
        """Note a source's turns without delivering them, so that a fork of it does not either."""
        self._seen.update(hash((turn.id, turn.time)) for turn in staged.read())

    def passages(self, staged: StagedSource, account: SourceAccount) -> Iterator[Passage]:
        """Yield the source's own unread turns. The account is complete once they are consumed."""
        for turn in _with_named_calls_joined(self._turns(staged, account)):
            yield Passage(turn.speaker, turn.time, turn.text, turn.command, turn.failed, turn.branch, account.label)

    def _turns(self, staged: StagedSource, account: SourceAccount) -> Iterator[CondensedTurn]:
        abandoned, seen = staged.tally.abandoned, self._seen
        is_capped = self._cap and account.lane == "sessions"
        over_the_cap = _over_the_cap(staged.read(), staged.resume_at, self._cap) if is_capped else set()
        if over_the_cap:
            account.problems.append(f"--max-chars left out {count(len(over_the_cap), 'turn')}")
        gap = 0
        for place, turn in enumerate(staged.read()):
            identity = hash((turn.id, turn.time))
            is_copy = identity in seen
            seen.add(identity)
            if is_copy or place < staged.resume_at:
                continue
            if place in over_the_cap:
                account.clipped += turn.delivered + turn.clipped
                gap += 1
                continue
            if gap:
                yield _gap(gap)
                gap = 0
            if abandoned and any(start <= place < end for start, end in abandoned):
                turn.speaker = "abandoned"
            account.delivered += turn.delivered
            account.clipped += turn.clipped
            account.turns += 1
            account.owner_turns += turn.speaker == "owner"
            yield turn
        if gap:
            yield _gap(gap)
        _balance(account)


def open_account(staged: StagedSource) -> SourceAccount:
    """Return a source's account, with nothing delivered yet."""
    source, tally = staged.job.source, staged.tally
    lane = lane_of(source)
    kind = "subagent" if source.is_child else "session"
    name = source.id.rpartition("/")[2].removeprefix("session-").removeprefix("agent-")[:40]
    return SourceAccount(
        key=printable(source.key),
        lane=lane,
        harness=source.harness,
        path=printable(str(source.path)),
        label=printable(source.id if lane == "runs" else f"{source.harness} {kind} {name}"),
        bytes=tally.bytes,
        ended=staged.last_time,
        bad_lines=tally.bad_lines,
        unknown_records={printable(kind)[:60]: number for kind, number in tally.unknown.most_common(20)},
        problems=list(tally.problems),
        unread=not staged.turns and bool(tally.problems or tally.bad_lines),
    )


def note_passages(
    workspace: Workspace, store: Store, read: dict[str, str], manifest: Manifest, redactor: Redactor
) -> Iterator[Passage]:
    """Yield a passage for each note that is new, edited or overtaken by git, and enter it in the manifest.

    A note's History is dropped: it is not live. Of an instruction file, only the stale sentences are delivered.
    """
    marks = {path: {note_key(path): note_mark(store, path)} for path in store.own_notes()}
    sentences: dict[str, dict[str, None]] = {}
    for stale in find_stale(store, workspace.instruction_files(), workspace.repository):
        if stale.note.startswith(IN_PROJECT):
            sentences.setdefault(stale.note, {})[stale.sentence] = None
        if stale.note in marks or stale.note in sentences:
            marks.setdefault(stale.note, {})[redactor.clean(f"git:{stale.note}:{stale.subject}")] = stale.result.commit
    for path, own in marks.items():
        if own.items() <= read.items():
            continue
        if path in sentences:
            text, location = "\n\n".join(sentences[path]), workspace.project.root / path
            total = location.stat().st_size
            dropped = max(0, total - utf8_size(text))
        else:
            text, location = show_note(store, path), store.disk.location(path)
            total = len(store.disk.read_bytes(path))
            dropped = min(total, utf8_size(note_of(store, path).history))
        label = printable(path)
        account = SourceAccount(
            note_key(label), "store", "store", printable(str(location)), label, bytes=total, turns=1
        )
        account.delivered, account.dropped = total - dropped, dropped
        manifest.sources.append(account)
        manifest.marks |= own
        yield Passage("note", "", redactor.clean_printable(text), source=label)


@dataclass
class Tracker:
    """A tracker holds the closed issues of the project's beads folder."""

    path: Path
    issues: list[Issue] = field(default_factory=list)
    tally: Tally = field(default_factory=Tally)


def read_tracker(workspace: Workspace, lanes: tuple[str, ...]) -> Tracker | None:
    """Read the closed issues. A failure stops only an export that asks for this lane; any other records it."""
    folder = workspace.beads if not lanes or ISSUES_LANE in lanes else None
    path = folder and (folder if is_kept_by_bd(folder) else file_in(folder))
    if not path:
        if lanes == (ISSUES_LANE,):
            raise DreamError(
                f"Found no issues for {workspace.project.root}.",
                "This lane reads `bd export`, or beads_rust's .beads/issues.jsonl. Try it without --lane.",
            )
        return None
    tracker = Tracker(path)
    try:
        lines = _exported(path, tracker.tally) if path == folder else read_lines(path, tracker.tally)
        tracker.issues = closed_issues(lines, tracker.tally)
    except (DreamError, UnreadableSource, OSError) as error:
        if ISSUES_LANE in lanes:
            raise DreamError(f"Cannot read the issues. {error}", getattr(error, "hint", f"Check {path}.")) from None
        tracker.tally.problems.append(f"its issues cannot be read ({str(error).rstrip('.')})")
    return tracker


def issue_passages(
    tracker: Tracker, read: Mapping[str, str], manifest: Manifest, redactor: Redactor
) -> Iterator[Passage]:
    """Yield a passage for each unread issue. Enter each in the manifest, and the rest of the tracker as dropped."""
    path, rest = printable(str(tracker.path)), tracker.tally.bytes
    for issue in tracker.issues:
        name = one_line(redactor.clean_printable(issue.id))
        key, mark = f"issue:{name}", digest(f"{issue.closed} {issue.outcome} {issue.details}", 16)
        if read.get(key) == mark:
            manifest.already_read += 1
        elif issue.closed and is_before(issue.closed, manifest.options.since):
            manifest.before_since += 1
        else:
            details, clipped = clip(redactor.clean_printable(issue.details))
            text = f"{redactor.clean_printable(issue.outcome)}\n{details}".strip()
            account = SourceAccount(
                key, ISSUES_LANE, "beads", path, f"issue {name}", issue.bytes, ended=issue.closed, turns=1
            )
            account.delivered, account.clipped = utf8_size(text), clipped
            _balance(account)
            manifest.sources.append(account)
            manifest.marks[key], rest = mark, rest - issue.bytes
            yield Passage("issue", issue.closed, text, source=account.label)
    tally, rest = tracker.tally, max(0, rest)
    if rest or tally.bad_lines or tally.problems:
        account = SourceAccount("issues", ISSUES_LANE, "beads", path, "the rest of the tracker", rest)
        account.bad_lines, account.problems = tally.bad_lines, tally.problems
        _balance(account)
        manifest.sources.append(account)


def _over_the_cap(turns: Iterable[CondensedTurn], first: int, cap: int) -> set[int]:
    """Return the positions of the turns that a session loses to --max-chars.

    Output goes first, then the agent's words, and the owner's last. Among equals, the later turn stays.
    """
    sizes = [
        (_PRIORITY.get(turn.speaker, 0), place, len(turn.text) + len(turn.command))
        for place, turn in enumerate(turns)
        if place >= first
    ]
    if sum(length for _, _, length in sizes) <= cap:
        return set()
    left_out, room = set(), cap
    for _, place, length in sorted(sizes, reverse=True):
        if length + _MARKER_OVERHEAD <= room:
            room -= length + _MARKER_OVERHEAD
        else:
            left_out.add(place)
    return left_out


def _gap(turns: int) -> CondensedTurn:
    return CondensedTurn("", "outside", "", f"[… {count(turns, 'turn')} left out by --max-chars]", "", False, "", 0, 0)


def _with_named_calls_joined(turns: Iterable[CondensedTurn]) -> Iterator[CondensedTurn]:
    """Give the textless calls that follow each other within a minute one turn, which names each of them once."""
    first, commands = None, set[str]()
    for turn in turns:
        if first and turn.is_named_only and len(first.command) < LONGEST_COMMAND and _setting(turn) == _setting(first):
            if turn.command not in commands:
                commands.add(turn.command)
                first.command += f", {turn.command}"
            continue
        if first:
            yield first
        if turn.is_named_only:
            first, commands = turn, {turn.command}
        else:
            first = None
            yield turn
    if first:
        yield first


def _setting(turn: CondensedTurn) -> tuple[str, str, str]:
    return turn.speaker, turn.branch, turn.time[:_TO_THE_MINUTE]


def _balance(account: SourceAccount) -> None:
    """Hold an account's sum to the source's real size, since decoding can change a text's length."""
    account.clipped = min(account.clipped, account.bytes)
    account.delivered = min(account.delivered, account.bytes - account.clipped)
    if account.lane == "runs" and account.turns:
        account.delivered = account.bytes
    account.dropped = account.bytes - account.delivered - account.clipped
    account.whole = not account.shortfalls()


def _exported(folder: Path, tally: Tally) -> list[bytes]:
    """Return the lines that `bd export` prints."""
    bd = Bd(folder)
    bd.require_destination()
    output = bd.export()
    tally.bytes = len(output)
    return output.splitlines(keepends=True)
