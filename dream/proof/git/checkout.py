"""Sees the project as it lies on disk, uncommitted changes included, without a git call for each note."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from dream.proof.git.repository import (
    LOG_FORMAT,
    PATCH_OPTIONS,
    UNREADABLE_HINT,
    Repository,
    departures_among,
    holds,
    log_entries,
    name_changes,
)
from dream.schema.answers import Probe
from dream.schema.evidence import ProbeResult
from dream.util.dates import now
from dream.util.encodings import decode
from dream.util.errors import DreamError
from dream.util.git import ask_git_for_bytes, literal, run_git
from dream.util.paths import is_within
from dream.util.text import nfc, one_line

_VERSIONS_SEARCHED = 200


class Checkout(Repository):
    @cached_property
    def branch(self) -> str:
        return "HEAD"

    @cached_property
    def commit(self) -> str:
        return self._head

    @cached_property
    def files(self) -> frozenset[str]:
        gone, added = {old for old, _ in self._uncommitted}, {new for _, new in self._uncommitted}
        return (super().files - gone | added) - {""}

    def require_history(self) -> None:
        """Raise unless git has the whole history, since a check that cannot see removals must not pass."""
        if self.is_shallow:
            raise DreamError(
                f"dream cannot tell which paths are stale: {self.root} is a shallow clone, without the history.",
                "Run `git fetch --unshallow`. In GitHub Actions, give actions/checkout `fetch-depth: 0`.",
            )
        if not self.is_readable:
            raise DreamError(
                f"dream cannot tell which paths are stale: git cannot read the history of {self.root}.",
                UNREADABLE_HINT,
            )

    def texts(self, pathspecs: list[str]) -> Iterator[tuple[str, bytes]]:
        """Only what has changed is read from disk, since a sparse checkout lacks the rest."""
        listing = self.output("diff-index", "--name-only", "-z", self.commit, "--", *pathspecs) if self.commit else ""
        changed = set(nfc(listing).split("\0")) - {""}
        yield from ((path, text) for path, text in super().texts(pathspecs) if path not in changed)
        yield from ((path, data) for path in changed if (data := self._bytes(path)) and b"\0" not in data[:8_000])

    def patches(self, pathspecs: list[str]) -> Iterator[tuple[str, str, bytes]]:
        diff = ask_git_for_bytes(self.root, "diff-index", *PATCH_OPTIONS, self.commit, "--", *pathspecs) or b""
        yield from (("", now(), patch) for patch in diff.split(b"\ndiff --git "))
        yield from super().patches(pathspecs)

    def recheck(self, probes: Iterable[Probe]) -> dict[tuple[str, str], ProbeResult]:
        """Return each probe's result now, by its path and text. A text is looked for in the file's new place, too."""
        results: dict[tuple[str, str], ProbeResult] = {}
        lost: dict[tuple[str, str], ProbeResult] = {}
        for probe in probes:
            fate, text = self.probe(probe.path), one_line(probe.text)
            home = fate.renamed_to or fate.path
            if text and home in self.files and (contents := self._read(home)) is not None:
                found = holds(contents, text)
                fate = ProbeResult(fate.path, text, "contains" if found else "unknown", fate.renamed_to)
                if not found:
                    lost[probe.path, probe.text] = fate
            results[probe.path, probe.text] = fate
        return results | self._find_removals(lost)

    def _contents(self, path: str, text: str) -> ProbeResult:
        return self.recheck([Probe(path, text)])[path, text]

    def _read(self, path: str) -> str | None:
        if path not in self._texts and (data := self._bytes(path)) is not None:
            self._texts[path] = one_line(decode(data)[0])
        return self._texts.get(path)

    def _bytes(self, path: str) -> bytes | None:
        place = self.root / path
        return (
            place.read_bytes() if place.is_file() and not place.is_symlink() and is_within(place, self.root) else None
        )

    def _find_removals(self, lost: dict[tuple[str, str], ProbeResult]) -> dict[tuple[str, str], ProbeResult]:
        """Absence proves nothing unless an earlier version of the file held the text."""
        versions = self._versions({name for result in lost.values() for name in (result.path, result.renamed_to)})
        contents = self._blobs({blob for found in versions.values() for blob, _, _ in found})
        removals = {}
        for key, result in lost.items():
            commit, time = "", now()
            for blob, made_in, made_at in versions.get(result.renamed_to, []) + versions.get(result.path, []):
                if holds(contents.get(blob, ""), result.text):
                    removals[key] = ProbeResult(result.path, result.text, "text removed", "", commit, time)
                    break
                commit, time = made_in, made_at
        return removals

    def _versions(self, paths: set[str]) -> dict[str, list[tuple[str, str, str]]]:
        """Return each path's versions, newest first: the blob, the commit that made it, and that commit's time."""
        listing = "".join(literal(path) + "\n" for path in sorted(paths) if path and "\n" not in path)
        if not listing or not self.commit:
            return {}
        options = ("--raw", "--no-abbrev", "--no-renames", "--no-follow", "--root", "-z", LOG_FORMAT)
        asked = f"{self.commit}\n--\n{listing}".encode("utf-8", "replace")
        log = run_git(self.root, "log", *options, "--stdin", stdin=asked).stdout.decode("utf-8", "replace")
        versions: dict[str, list[tuple[str, str, str]]] = {}
        for commit, time, fields in log_entries(log):
            for change, path in zip(fields[::2], fields[1::2], strict=False):
                found = versions.setdefault(path, [])
                if len(found) < _VERSIONS_SEARCHED:
                    found.append((change.split()[3], commit, time))
        return versions

    def _blobs(self, names: set[str]) -> dict[str, str]:
        if not names:
            return {}
        answer = run_git(self.root, "cat-file", "--batch", stdin="\n".join([*names, ""]).encode()).stdout
        contents, position = {}, 0
        while (end := answer.find(b"\n", position)) >= 0:
            name, *kind_and_size = answer[position:end].decode().split()
            position = end + 1
            if len(kind_and_size) == 2:
                size = int(kind_and_size[1])
                contents[name] = one_line(decode(answer[position : position + size])[0])
                position += size + 1
        return contents

    def _departures(self) -> Iterator[tuple[str, str, str, str]]:
        time = now()
        yield from ((old, new, "", time) for old, new in departures_among(self._uncommitted))
        yield from super()._departures()

    @cached_property
    def _uncommitted(self) -> list[tuple[str, str]]:
        options = ("-M", "-l5000", "--diff-filter=ADR", "--name-status", "-z", "--no-ext-diff")
        changes = self.output("diff-index", *options, self.commit, "--") if self.commit else ""
        return list(name_changes(nfc(changes).split("\0")))
