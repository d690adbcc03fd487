"""Puts read-only questions to git. A model may ask for a probe, but it never supplies a command."""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from subprocess import CalledProcessError

from dream.schema.answers import Probe
from dream.schema.evidence import Evidence, ProbeResult
from dream.util.dates import from_epoch
from dream.util.git import ask_git, literal, run_git, stream_git
from dream.util.text import digest, nfc, one_line
from dream.util.words import is_telling, specifics, stands_in

LOG_FORMAT = "--format=%x01%H %at"
PATCH_OPTIONS = "-p -U0 -M --diff-filter=DMR --no-prefix --no-ext-diff --no-textconv --ignore-submodules".split()
UNREADABLE_HINT = "If it is a partial clone, clone it again without --filter. Otherwise run `git fsck`."
_EMPTY_LINES = re.compile(rb"\n\n+")
_MOST_OF_A_FOLDER = 0.75
_COMMITS_SEARCHED = 5_000
_LIMITS_OF_THE_SEARCH = (
    # Git takes a big file for binary. It is generated, and comparing its versions would take longest.
    "bigFileThreshold=512k",
    # With its usual caches of old versions and packs, git would need several times the memory that dream does.
    "deltaBaseCacheLimit=48m",
    "packedGitWindowSize=1m",
    "packedGitLimit=16m",
)
_USUAL_DEFAULTS = ("main", "master", "trunk", "develop")


class Repository:
    """A repository is seen at the tip of its default branch, so that an experiment on another retires nothing."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._texts: dict[str, str] = {}
        self._results: dict[tuple[str, str], ProbeResult] = {}
        self._has_failed = False

    @cached_property
    def branch(self) -> str:
        has_remote = any(ref.startswith("refs/remotes/") for ref in self._tips)
        remote_head = self.output("symbolic-ref", "--short", "refs/remotes/origin/HEAD").strip() if has_remote else ""
        names = [remote_head.removeprefix("origin/"), *_USUAL_DEFAULTS]
        found = next((name for name in names if self.tip_of(name)), "")
        return found or (self._head and self.output("rev-parse", "--abbrev-ref", "HEAD").strip())

    @cached_property
    def commit(self) -> str:
        local, remote = (self._tips.get(f"refs/{side}/{self.branch}") for side in ("heads", "remotes/origin"))
        if local and remote and local != remote and self.is_ancestor(local, remote):
            return remote
        return local or remote or self._head

    @property
    def is_shallow(self) -> bool:
        return self._shallow_and_head[:1] == ["true"]

    @property
    def is_readable(self) -> bool:
        """Return whether git could show all that it was asked for so far. A partial clone lacks old files."""
        return self._removal_log is not None and not self._has_failed

    @cached_property
    def files(self) -> frozenset[str]:
        listing = self.output("ls-tree", "-r", "-z", "--name-only", self.commit) if self.commit else ""
        return frozenset(nfc(listing).split("\0")) - {""}

    @cached_property
    def other_refs(self) -> list[str]:
        """The other refs are the names of all tags, and of all branches but this one."""
        names = (re.sub(r"^refs/(?:heads|tags|remotes/origin)/", "", ref) for ref in self._tips)
        return sorted(set(names) - {self.branch, "HEAD"})

    def has_on(self, ref: str, path: str) -> bool:
        tip = self.tip_of(ref) or self._tips[f"refs/tags/{ref}"]
        return ask_git(self.root, "cat-file", "-e", f"{tip}:{path}") is not None

    def output(self, *arguments: str) -> str:
        """Return what git prints, or nothing where it fails."""
        return ask_git(self.root, *arguments) or ""

    def tip_of(self, branch: str) -> str:
        return self._tips.get(f"refs/heads/{branch}") or self._tips.get(f"refs/remotes/origin/{branch}", "")

    def is_ancestor(self, earlier: str, later: str) -> bool:
        return ask_git(self.root, "merge-base", "--is-ancestor", earlier, later) is not None

    def is_older(self, commit: str, other: str) -> bool:
        """Compare two commits by their order in the history, which tells apart those of the same second."""
        return self._ages.get(commit, -1) > self._ages.get(other, len(self._ages))

    def has_commit(self, commit: str) -> bool:
        return commit in self._ages

    def has(self, path: str) -> bool:
        return path in self.files or path in self._folders

    def had_folder(self, path: str) -> bool:
        return path in self._removed_under

    def may_have_had(self, text: str) -> bool:
        """Return whether any path in the history may hold the text, in either case."""
        return self._removal_log is None or text.lower() in self._all_names

    def is_ignored_now(self, path: str) -> bool:
        """Return whether git once tracked the file and now ignores it."""
        return path in self._removals and path in self._ignored

    def _has_path_ending_in(self, path: str) -> bool:
        return any(f"/{whole}".endswith(f"/{path}") for whole in self._by_name.get(posixpath.basename(path), ()))

    def lost_a_file_named(self, name: str) -> bool:
        return name in self._removed_by_name

    def may_have_a_file_named(self, name: str) -> bool:
        """Return whether any folder has a file of this name, or had one that git was since told to ignore."""
        return self._has_path_ending_in(name) or any(map(self.is_ignored_now, self._removed_by_name.get(name, ())))

    def texts(self, pathspecs: list[str]) -> Iterator[tuple[str, bytes]]:
        """Yield each of these files that is text, without its empty lines."""
        # Any other pattern takes git three times as long. No file can hold the id of its own commit.
        layout = ("--heading", "--no-line-number", "--no-column", "--no-color")
        search = ("grep", "-IG", "--no-textconv", "--no-recurse-submodules", *layout, "-e", "", self.commit)
        for piece in self._stream(f"{self.commit}:".encode(), *search, "--", *pathspecs):
            name, _, text = piece.partition(b"\n")
            if name:
                yield nfc(name.decode("utf-8", "replace")), _EMPTY_LINES.sub(b"\n", text).strip(b"\n")

    def patches(self, pathspecs: list[str]) -> Iterator[tuple[str, str, bytes]]:
        """Yield the commit, time and patch of each change to one of these files, newest first."""
        limits = (part for limit in _LIMITS_OF_THE_SEARCH for part in ("-c", f"core.{limit}"))
        log = (*limits, "log", f"-{_COMMITS_SEARCHED}", "--date-order", "--full-history")
        for entry in self._stream(b"\n\x01", *log, *PATCH_OPTIONS, LOG_FORMAT, self.commit, "--", *pathspecs):
            head, *files = entry.split(b"\ndiff --git ")
            commit, _, seconds = head.decode("ascii", "replace").strip("\x01\n").partition(" ")
            time = from_epoch(int(seconds)) if seconds.isdigit() else ""
            yield from ((commit, time, patch) for patch in files)

    def mentions(self, text: str) -> bool:
        """Return whether any tracked file holds the text."""
        search = ("grep", "-qIFw", "--no-textconv", "-e", text, self.commit)
        return bool(self.commit) and ask_git(self.root, *search) is not None

    def ignored_among(self, paths: Iterable[str]) -> set[str]:
        listing = "\0".join(paths).encode("utf-8", "replace")
        if not listing:
            return set()
        answer = run_git(self.root, "check-ignore", "--no-index", "-z", "--stdin", stdin=listing)
        return set(answer.stdout.decode("utf-8", "replace").split("\0"))

    def probe(self, path: str, text: str = "") -> ProbeResult:
        path, text = posixpath.normpath(nfc(path).strip()), one_line(text)
        if (path, text) not in self._results:
            self._results[path, text] = self._contents(path, text) if text and path in self.files else self._fate(path)
        return self._results[path, text]

    def _stream(self, separator: bytes, *arguments: str) -> Iterator[bytes]:
        try:
            yield from stream_git(self.root, separator, *arguments) if self.commit else ()
        except CalledProcessError:
            self._has_failed = True

    def _fate(self, path: str) -> ProbeResult:
        if self.has(path):
            return ProbeResult(path, "", "exists")
        if path not in self._removals and path not in self._removed_under:
            return self._fate_of_partial_path(path)
        # Git may only have stopped tracking them. A folder can outlive its files through what they left behind.
        files = [path] if path in self._removals else self._removed_under[path]
        if any(map(self._is_untracked, files)):
            return ProbeResult(path, "", "exists")
        inside = [self._follow(old) for old in files if not self.is_ignored_now(old)]
        if not inside:
            return ProbeResult(path, "", "unknown")
        if path in self._removals:
            return inside[0]
        last = max(inside, key=lambda result: result.time)
        moved = [result for result in inside if result.renamed_to]
        if not moved:
            return ProbeResult(path, "", "deleted", "", last.commit, last.time)
        # A few of its files may have been renamed, or have gone elsewhere.
        homes = Counter(result.renamed_to.removesuffix(result.path[len(path) :]) for result in moved)
        home, share = homes.most_common(1)[0]
        if home in self._folders and share >= _MOST_OF_A_FOLDER * len(moved):
            return ProbeResult(path, "", "renamed", home, last.commit, last.time)
        return ProbeResult(path, "", "unknown")

    def _fate_of_partial_path(self, path: str) -> ProbeResult:
        """A path may be given from a subfolder. It is gone if all that ever ended in it went the same way."""
        former = self._removed_by_name.get(posixpath.basename(path), ())
        fates = [self._fate(whole) for whole in former if whole.endswith(f"/{path}")]
        ends = {(fate.outcome, fate.renamed_to) for fate in fates}
        if len(ends) != 1 or fates[0].outcome not in ("deleted", "renamed") or self._has_path_ending_in(path):
            return ProbeResult(path, "", "unknown")
        last = max(fates, key=lambda fate: fate.time)
        return replace(last, path=path, place=last.path)

    def _follow(self, path: str) -> ProbeResult:
        """Follow a removed file to the end of its chain of renames."""
        visited = {path}
        target, commit, time = self._removals[path]
        while target and target not in self.files and target not in visited and target in self._removals:
            visited.add(target)
            target, commit, time = self._removals[target]
        target = target if self.has(target) else ""
        return ProbeResult(path, "", "renamed" if target else "deleted", target, commit, time)

    def _is_untracked(self, path: str) -> bool:
        """Return whether the file lies on disk outside git, in this very letter case, which some systems ignore."""
        place = self.root / path
        is_there = os.path.lexists(place) and posixpath.basename(path) in map(nfc, os.listdir(place.parent))
        return is_there and path not in self._checked_out

    def _contents(self, path: str, text: str) -> ProbeResult:
        if path not in self._texts:
            self._texts[path] = one_line(self.output("cat-file", "blob", f"{self.commit}:{path}"))
        if holds(self._texts[path], text):
            return ProbeResult(path, text, "contains")
        edge = "(^|[^[:alnum:]_])" * text[0].isalnum(), "([^[:alnum:]_]|$)" * text[-1].isalnum()
        pattern = edge[0] + re.sub(r"[][.*+?(){}|^$\\]", r"\\\g<0>", text) + edge[1]
        options = ("-1", "--format=%H %at", "--no-textconv", "--no-patch", f"-G{pattern}")
        removal = self.output("log", *options, self.commit, "--", literal(path)).split()
        if len(removal) == 2:
            return ProbeResult(path, text, "text removed", "", removal[0], from_epoch(int(removal[1])))
        return ProbeResult(path, text, "unknown")

    @cached_property
    def _shallow_and_head(self) -> list[str]:
        """One git process gives both answers. The second is missing before the first commit."""
        return self.output("rev-parse", "--is-shallow-repository", "--revs-only", "HEAD").split()

    @property
    def _head(self) -> str:
        return "".join(self._shallow_and_head[1:])

    @cached_property
    def _tips(self) -> dict[str, str]:
        places = ("refs/heads", "refs/remotes/origin", "refs/tags")
        listing = self.output("for-each-ref", "--format=%(refname) %(objectname)", *places)
        return {name: commit for name, _, commit in (line.rpartition(" ") for line in listing.splitlines())}

    @cached_property
    def _folders(self) -> frozenset[str]:
        return frozenset(folder for path in self.files for folder in _parents(path))

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        return _by_last_part(self.files | self._folders)

    @cached_property
    def _removed_by_name(self) -> dict[str, list[str]]:
        return _by_last_part([*self._removals, *self._removed_under])

    @cached_property
    def _all_names(self) -> str:
        return "\0".join([self._removal_log or "", *self.files]).lower()

    @cached_property
    def _checked_out(self) -> frozenset[str]:
        return frozenset(nfc(self.output("ls-files", "-z")).split("\0"))

    @cached_property
    def _ignored(self) -> set[str]:
        """These files left git and are ignored now. Git fails on the whole question for one path behind a symlink."""
        is_link = cache(lambda folder: (self.root / folder).is_symlink())
        asked = (path for path in self._removals if path[0] != ":" and not any(map(is_link, _parents(path))))
        return self.ignored_among(asked)

    @cached_property
    def _ages(self) -> dict[str, int]:
        listing = self.output("rev-list", "--date-order", self.commit, "--") if self.commit else ""
        return {commit: age for age, commit in enumerate(listing.split())}

    @cached_property
    def _removals(self) -> dict[str, tuple[str, str, str]]:
        """Map each path that left to where it went, in which commit, and when. Its last departure counts."""
        removals: dict[str, tuple[str, str, str]] = {}
        for old, new, commit, time in self._departures():
            if old not in self.files:
                removals.setdefault(old, (new, commit, time))
        return removals

    def _departures(self) -> Iterator[tuple[str, str, str, str]]:
        """Yield the old path, new path, commit and time of each removal, newest first."""
        for commit, time, fields in log_entries(self._removal_log or ""):
            yield from ((old, new, commit, time) for old, new in departures_among(list(name_changes(fields))))

    @cached_property
    def _removal_log(self) -> str | None:
        options = ("-M", "-l5000", "--diff-filter=ADR", "--name-status", "-z", LOG_FORMAT)
        return ask_git(self.root, "log", *options, self.commit, "--") if self.commit else ""

    @cached_property
    def _removed_under(self) -> dict[str, list[str]]:
        folders: dict[str, list[str]] = {}
        for path in self._removals:
            for folder in _parents(path):
                folders.setdefault(folder, []).append(path)
        return folders


def evidence_of(result: ProbeResult) -> Evidence:
    text = result.describe()
    return Evidence("e" + digest(text, 6), "probe", text, result.time, "git", probe=result)


def is_about(result: ProbeResult | Probe, text: str) -> bool:
    """Return whether the text names the file that was probed, or what was looked for in it."""
    if isinstance(result, ProbeResult) and result.text and not result.path:
        return stands_in(result.word, text)
    # A text may give a path from a subfolder, or only a file's name.
    endings = (name.rstrip("/") for name in specifics(text) if re.search(r"\w/\w|\.", name))
    if result.path.strip("./") and (
        stands_in(result.path, text) or any(result.path.endswith(f"/{e}") for e in endings)
    ):
        return True
    identifiers = [name for name in specifics(result.text) if is_telling(name) and not name[0].isdigit()]
    return bool(result.text) and any(stands_in(name, text) for name in (result.text, *identifiers))


def log_entries(log: str) -> Iterator[tuple[str, str, list[str]]]:
    """Yield each commit of a `git log -z` in LOG_FORMAT, with its time and the fields that follow it."""
    for entry in nfc(log).split("\x01")[1:]:
        head, *fields = entry.split("\0")
        commit, _, seconds = head.partition(" ")
        if seconds.isdigit() and (time := from_epoch(int(seconds))):
            yield commit, time, fields


def name_changes(fields: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Yield old and new names from `--name-status -z`. An added file has no old name, a deleted one no new name."""
    rest = iter(fields)
    for status in map(str.strip, rest):
        if name := next(rest, ""):
            yield ("", name) if status == "A" else (name, next(rest, "") if status.startswith("R") else "")


def departures_among(changes: list[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """Yield the removals of one commit. A file that makes way for a folder of its name and kind has moved there."""
    arrivals = {(posixpath.dirname(new), posixpath.splitext(new)[1]) for _, new in changes if new}
    for old, new in changes:
        if old:
            stem, extension = posixpath.splitext(old)
            yield old, new or (stem if extension and (stem, extension) in arrivals else "")


def holds(contents: str, text: str) -> bool:
    """Return whether the contents hold the text whole: `LIMIT = 60` lacks `LIMIT = 6`. Each is given as one line."""
    before, after = (r"(?<!\w)" * text[0].isalnum(), r"(?!\w|\.\d)" * text[-1].isalnum())
    return text in contents and re.search(before + re.escape(text) + after, contents) is not None


def _parents(path: str) -> list[str]:
    return [path[:at] for at, letter in enumerate(path) if letter == "/"]


def _by_last_part(paths: Iterable[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for path in paths:
        found.setdefault(posixpath.basename(path), []).append(path)
    return found
