"""Prints a gate's findings for a person, a script or GitHub."""

import os
from pathlib import Path

import orjson

from dream.base.git import git_root
from dream.base.paths import resolved
from dream.base.secrets import Redactor
from dream.base.text import count
from dream.cli.terminal import show, show_encoded_json
from dream.gates.findings import Finding


class Printer:
    def __init__(self, store: Path, strict: bool, redactor: Redactor) -> None:
        self._store, self._strict, self._redactor = store, strict, redactor

    def as_text(self, findings: list[Finding], err: bool = False) -> None:
        """Grouped by cause, the one that explains most first."""
        groups: dict[str, list[Finding]] = {}
        for finding in findings:
            groups.setdefault(finding.cause, []).append(finding)
        for cause, group in sorted(groups.items(), key=lambda item: (bool(item[0]), -len(item[1]))):
            if cause:
                show(self._safe(f"{cause}: {count(len(group), 'place')}"), err=err, bold=True)
            for finding in group:
                kind = "warning: " if finding.is_warning else ""
                place = f"{near(self._store / finding.file)}:{finding.line}"
                show("  " * bool(cause) + self._safe(f"{place}: {kind}{finding.problem}; {finding.remedy}"), err=err)

    def as_annotations(self, findings: list[Finding]) -> None:
        """GitHub wants paths from the root of the repository, wherever the command ran."""
        if not findings:
            return
        store = resolved(self._store)
        root = resolved(git_root(store) or Path.cwd())
        for finding in findings:
            file = Path(os.path.relpath(store / finding.file, root)).as_posix()
            cause = f" Cause: {finding.cause}." if finding.cause else ""
            message = self._safe(f"{file}:{finding.line}: {finding.problem}; {finding.remedy}.{cause}")
            name = _escaped(file).replace(":", "%3A").replace(",", "%2C")
            properties = f"file={name},line={finding.line},title=dream {finding.code}"
            show(f"::{self._level(finding)} {properties}::{_escaped(message)}")

    def as_json_lines(self, findings: list[Finding]) -> None:
        for finding in findings:
            show_encoded_json(orjson.dumps(self.as_record(finding)) + b"\n")

    def as_record(self, finding: Finding) -> dict[str, object]:
        texts = {name: getattr(finding, name) for name in ("code", "file", "path", "problem", "remedy", "cause")}
        fields = {"store": str(self._store), "level": self._level(finding), **texts}
        return {name: self._safe(text) for name, text in fields.items()} | {"line": finding.line}

    def _level(self, finding: Finding) -> str:
        return "warning" if finding.is_warning and not self._strict else "error"

    def _safe(self, text: str) -> str:
        return self._redactor.clean_printable(text).replace("\n", " ")


def near(path: Path) -> str:
    """Relative to the working directory where it lies below it, so that editors can follow the line."""
    return str(path).removeprefix(os.getcwd() + os.sep)


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
