"""A fact about code that exists only on an unmerged branch waits for the merge."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import Literal

from dream.proof.git.repository import Repository
from dream.proof.objection import Objection, doubt
from dream.proof.stale.statements import claimed_paths
from dream.schema.evidence import Evidence
from dream.util.git import literal
from dream.util.words import is_telling, line_finder, specifics, stands_in

_Standing = Literal["merged", "unmerged", "unknown"]
_MOST_FILES = 300


class Branches:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._standings: dict[str, _Standing] = {}
        self._differences: dict[str, set[str]] = {}
        self._finder_for = cache(lambda branch: line_finder(self._only_on(branch)))
        self._mentions = cache(repository.mentions)

    def standing(self, branch: str) -> _Standing:
        """Return whether a branch is merged. It is `unknown` if git no longer has it: squashed, or thrown away."""
        repository = self._repository
        if branch in ("", "HEAD", repository.branch) or not repository.commit:
            return "merged"
        if branch not in self._standings:
            if tip := repository.tip_of(branch):
                is_merged = repository.is_ancestor(tip, repository.commit) or not self._only_on(branch)
                self._standings[branch] = "merged" if is_merged else "unmerged"
            else:
                is_merged = branch in ("main", "master") or stands_in(branch, self._merge_subjects)
                self._standings[branch] = "merged" if is_merged else "unknown"
        return self._standings[branch]

    def check(self, quotes: list[Evidence], *, gained: str, lost: str) -> Iterator[Objection]:
        """A change that brings in `gained` and takes out `lost` may be true only on its newest quote's branch."""
        branch = max(quotes, key=lambda item: item.time).branch if quotes else ""
        standing, default = self.standing(branch), self._repository.branch
        new, old = specifics(gained) - specifics(lost), specifics(lost) - specifics(gained)
        if standing == "unmerged":
            telling = filter(is_telling, specifics(gained) | old)
            for line in (line for name in telling for line in self._finder_for(branch)(name)):
                touched = [name for name in (new if line[0] == "+" else old) if stands_in(name, line)]
                is_anchored = any(is_telling(name) and stands_in(name, line) for name in specifics(gained))
                is_new_name = any(
                    is_telling(name) and (line[0] == "-" or not self._is_on_default(name)) for name in touched
                )
                if is_new_name or (is_anchored and any(name[0].isdigit() for name in touched)):
                    yield Objection(
                        "unmerged",
                        f"it is true only on the branch {branch}, which is not merged into {default}",
                        "wait",
                    )
                    return
        if standing == "unknown":
            absent = [
                path
                for path in claimed_paths(gained)
                if "/" in path and path not in lost and not self._is_on_default(path)
            ]
            still_there = [name for name in old if is_telling(name) and self._is_on_default(name)]
            if absent or still_there:
                yield doubt(
                    "branch-gone",
                    f"it comes from the branch {branch}, which is gone, and {default} does not bear it out",
                )

    def _is_on_default(self, name: str) -> bool:
        return self._repository.has(name.removeprefix("./").rstrip("/")) or self._mentions(name)

    def _only_on(self, branch: str) -> set[str]:
        """Return the lines and file names that the branch adds or removes, and that no squash has brought over."""
        if branch not in self._differences:
            commit, tip = self._repository.commit, self._repository.tip_of(branch)
            own = self._changed("diff", f"{commit}...{tip}") & self._changed("diff", f"{commit}..{tip}")
            # Later work may have changed a squashed line again, so it counts if any commit since brought it.
            files = self._repository.output("diff", "--name-only", "-z", "--no-renames", f"{commit}...{tip}", "--")
            paths = [literal(path) for path in files.split("\0")[:_MOST_FILES] if path]
            brought = self._changed("log", "--format=", f"{tip}..{commit}", paths=paths) if own else set()
            self._differences[branch] = own - brought
        return self._differences[branch]

    def _changed(self, *span: str, paths: Sequence[str] = ()) -> set[str]:
        options = ("--no-ext-diff", "--no-textconv", "--no-renames")
        patch = self._repository.output(*span, "-U0", *options, "--", *paths)
        names = self._repository.output(*span, "--name-status", "--diff-filter=AD", *options, "--", *paths)
        lines = {
            line
            for line in patch.splitlines()
            if line[:1] in "+-" and line[1:].strip() and line[:4] not in ("+++ ", "--- ")
        }
        return lines | {("+" if line[0] == "A" else "-") + line[1:] for line in names.splitlines() if line}

    @cached_property
    def _merge_subjects(self) -> str:
        return self._repository.output("log", "--merges", "--format=%s", self._repository.commit, "--")
