"""Classes a tool's output by where it came from, not by the tool's name."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from dream.redact.redactor import Finder, narrowed
from dream.schema.turns import Call, Speaker
from dream.sources import READERS


def _any_path(paths: list[str]) -> str:
    """Return a pattern that matches any of the paths, written with either slash."""
    return "(?:" + "|".join(re.escape(path).replace("/", r"[/\\]") for path in paths) + ")"


DEPENDENCY_NAMES = """node_modules site-packages dist-packages bower_components vendor third_party third-party Pods
venv .venv .tox .cargo/registry pkg/mod .m2 .gradle .nuget .pub-cache gems""".split()
_DEPENDENCY = _any_path(DEPENDENCY_NAMES)
_DEPENDENCY_FOLDERS = Finder(DEPENDENCY_NAMES)
_READS_DEPENDENCY = re.compile(rf"(?<![\w.=-])(?<!--exclude.){_DEPENDENCY}(?:[/\\](?!\.?bin[/\\]|Scripts)|\s|$|['\"])")
_EXCLUSION = re.compile(
    r"(?:--(?:exclude|ignore)(?:-dir)?|-not -path|! -path|grep -v\w*|-I)[= ]\S+|(?<!\S)\S+ -prune|['\"]!\S+"
)
_SAVES_TO = re.compile(r"(?:\s-[A-Za-z]*[oO]|--output(?:-document)?|>>?|\btee)[ =]*['\"]?([^\s'\"&|;>-][^\s'\"&|;]*)")
_DEPENDENCY_HIT = re.compile(rf"^(?:\S*[/\\])?{_DEPENDENCY}[/\\]\S*[:-]", re.M)
_REMOTE_URL = re.compile(r"\b(?:https?|ftp)://(?!(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])(?![\w.@-]))", re.I)
_LOCAL_HOST = re.compile(r"\blocalhost\b|127\.0\.0\.1|0\.0\.0\.0|\[::1\]")
_COMMAND_START = (
    r"(?:^|[;&|(`\n]|\b(?:sudo|xargs|time|timeout \S+|uvx?|run|-m|npx|exec) )"
    r"[ \t]*(?:\w+=\S* )*(?:[^\s;&|(`]*/)?"
)
_FETCHER = re.compile(
    _COMMAND_START + r"(?:curl|wget|https?|xh|lynx|w3m|links|iwr|Invoke-WebRequest|Invoke-RestMethod"
    r"|(?:gh|glab) (?:api|issue|gist|search|(?:pr|mr|repo|release) (?:view|list|diff))|npm (?:view|info))\s"
)
_MEMORY_TOOL = re.compile(
    _COMMAND_START + r"(?:dream(?:\s|$)|(?:bd|gt) (?:-\S+ (?:[^-\s]\S* )?){0,10}"
    r"(?:memories|recall|prime|remember|kv|export))"
)
_TRACKER = re.compile(r"(?:cd \S+ && )?b[dr] (?:-\S+ )*(?:show|list|search|query|close)\b[^;&\n]*")
_SEARCHER = re.compile(r"\b(?:[ef]?grep|rg|ag|ack)\b")
_WEB_OR_MEMORY_TOOL = re.compile(
    r"fetch|web|brows|crawl|scrape|search|url|playwright|puppeteer|context7|memor|dream|recall|prime$", re.I
)
_HARNESS_FOLDERS = [folder for reader in READERS.values() for folder in reader.OWN_FOLDERS]
_ANY_STORE = re.compile(_any_path(["MEMORY.md", ".beads/", *_HARNESS_FOLDERS]))
_LONGEST_NAME = 300
_HINTS = [
    *"://,MEMORY,dream,bd ,gt ,.beads".split(","),
    *(slash.join(folder.split("/")[:2]) for folder in _HARNESS_FOLDERS for slash in "/\\"),
    *"curl,wget,http,xh ,lynx,w3m,links,iwr,Invoke,gh ,glab,npm ".split(","),
]


@dataclass(frozen=True)
class Places:
    """Places are the folders that decide where a tool's output came from."""

    checkouts: tuple[Path, ...]
    store: Path
    private: tuple[Path, ...]
    """These are dream's own state and run directories, and folders of plain-text transcripts."""


class Provenance:
    """A provenance tells the project's own output from fetched text, dependencies and memory read back."""

    def __init__(self, places: Places) -> None:
        spellings = _own_spellings(places)
        names = "|".join(map(re.escape, spellings))
        self._own_files = re.compile(rf"(?<![\w.-])(?:{names})(?:[/\\]|(?=[\s\"';&]|$))")
        self._hit_in_store = re.compile(rf"^\S*?{self._own_files.pattern}\S{{0,{_LONGEST_NAME}}}\.md[:-]", re.M)
        self._hints = Finder([*_HINTS, *DEPENDENCY_NAMES, *spellings])
        """A command with none of these words needs no closer look, and most have none."""
        prefixes = {f"{checkout}{os.sep}" for checkout in places.checkouts}
        prefixes |= {prefix[0].lower() + prefix[1:] for prefix in prefixes}  # Editors write the drive as c:.
        self._checkout_prefixes = sorted(prefixes, key=len, reverse=True)
        self._store = places.store
        self._folders: dict[str, bool] = {}

    def speaker_of(self, call: Call) -> Speaker:
        """Return the speaker to whom a call's output counts."""
        if call.kind in ("delegate", "plan", "todo"):
            return "agent"
        if call.kind == "shell" and _TRACKER.fullmatch(call.target):
            return "issue"
        return "outside" if call.kind == "fetch" or self._is_from_outside(call) else "output"

    def has_hits_outside(self, output: str) -> bool:
        """Return whether a search went into the store or a dependency, though its command names neither."""
        if ".md" in output and self._hit_in_store.search(output):
            return True
        return bool(_DEPENDENCY_FOLDERS.find(narrowed(output)) and _DEPENDENCY_HIT.search(self._relative(output)))

    def project_path(self, folder: str, name: str) -> str:
        """Return a path relative to the project, or an empty string if it lies elsewhere."""
        path = name if name.startswith("~") else os.path.normpath(os.path.join(folder, name))
        if not os.path.isabs(path):
            return "" if path.startswith(("..", "~")) else path.replace(os.sep, "/")
        inside = (path[len(start) :] or "." for start in self._checkout_prefixes if (path + os.sep).startswith(start))
        return next(inside, "").replace(os.sep, "/")

    def notes_opened_by(self, call: Call) -> list[str]:
        if call.kind not in ("read", "shell"):
            return []
        text = os.path.join(call.folder, call.target) if call.kind == "read" else call.target
        rests = (text[match.end() : match.end() + _LONGEST_NAME] for match in self._own_files.finditer(text))
        return [name[0] for rest in rests if (name := re.match(r"[^\"';|&*]*?\.md\b", rest))]

    def _is_from_outside(self, call: Call) -> bool:
        if call.kind == "other" and _WEB_OR_MEMORY_TOOL.search(call.name):
            return True
        if call.folder not in self._folders:
            self._folders[call.folder] = self._is_outside_folder(call.folder)
        if self._folders[call.folder] or not self._hints.find(narrowed(self._relative(call.target))):
            return self._folders[call.folder]
        # A checkout's own path may well pass through a folder named "vendor" or "memory".
        return bool(self._own_files.search(call.target)) or _names_outside(call, self._relative(call.target))

    def _is_outside_folder(self, folder: str) -> bool:
        inside = self._relative(folder + os.sep)
        in_dependency = os.path.isabs(folder) and not os.path.isabs(inside) and _READS_DEPENDENCY.search(inside)
        return bool(in_dependency) or Path(folder).is_relative_to(self._store)

    def _relative(self, text: str) -> str:
        for prefix in self._checkout_prefixes:
            text = text.replace(prefix, "")
        return text


def is_a_search(call: Call) -> bool:
    return call.kind == "search" or (call.kind == "shell" and _SEARCHER.search(call.target) is not None)


def files_saved_by(call: Call) -> list[str]:
    """Return the files in which a command saves its output. Fetched text is still that when read from one."""
    names = (os.path.basename(path) for path in _SAVES_TO.findall(call.target)) if call.kind == "shell" else ()
    return [name for name in names if len(name) > 2 and name != "null"]


def _own_spellings(places: Places) -> list[str]:
    """Return every way in which a command may spell the store and the private folders."""
    spellings = set()
    for folder in (places.store, *places.private):
        spellings.add(folder.as_posix())
        for base in (Path.home(), *places.checkouts):
            if folder.is_relative_to(base) and folder != base:
                spellings.add(folder.relative_to(base).as_posix())
    if os.sep == "/":
        return sorted(spellings)
    # Either slash will do on Windows, and a drive is written as C:, c: or Git Bash's /c.
    for drive, rest in [(path[0].lower(), path[2:]) for path in spellings if path[1:2] == ":"]:
        spellings |= {f"{drive}:{rest}", f"/{drive}{rest}"}
    return sorted({path.replace("/", slash) for path in spellings for slash in "/\\"})


def _names_outside(call: Call, target: str) -> bool:
    target = _EXCLUSION.sub(" ", target)
    if _ANY_STORE.search(target) or _READS_DEPENDENCY.search(target):
        return True
    if call.kind not in ("shell", "other"):
        return False
    fetches = _FETCHER.search(target) and not _LOCAL_HOST.search(target)
    return bool(fetches or _REMOTE_URL.search(target) or _MEMORY_TOOL.search(target))
