"""Renders the prompt templates. A project's own may have come with a clone, so all render in a sandbox."""

from functools import lru_cache
from pathlib import Path

from jinja2 import DictLoader, StrictUndefined
from jinja2.sandbox import ImmutableSandboxedEnvironment

from dream.util.encodings import decode
from dream.util.errors import DreamError
from dream.util.paths import bundled, is_within
from dream.util.text import digest, printable

_PROJECT_PROMPTS = ".dream/prompts"
# A project cannot replace these, or a clone could bring its own judge.
_SECOND_READERS = {"second_reader.md.j2", "second_reading.md.j2", "ask_reading.md.j2"}


class Prompts:
    def __init__(self, project_root: Path) -> None:
        names = {path.name for path in bundled("prompts").glob("*.j2")} - _SECOND_READERS
        own = [path for name in sorted(names) if (path := project_root / _PROJECT_PROMPTS / name).is_file()]
        if outside := [path for path in own if not is_within(path, project_root)]:
            raise DreamError(f"{outside[0]} is a symlink that leads out of the project.", "Replace it with a file.")
        self.overridden = [f"{_PROJECT_PROMPTS}/{path.name}" for path in own]
        sources = {path.name: decode(path.read_bytes())[0] for path in [*sorted(bundled("prompts").glob("*.j2")), *own]}
        # These are whole in their own cache keys, and rewording them should cost no dream its other answers.
        keyed_apart = {"ask.md.j2", "trim.md.j2", *_SECOND_READERS}
        self.digest = digest(repr({name: text for name, text in sources.items() if name not in keyed_apart}), 16)
        self._environment = _environment_for(tuple(sources.items()))

    def render(self, name: str, **values: object) -> str:
        try:
            return printable(self._environment.get_template(f"{name}.md.j2").render(values)).strip()
        except Exception as error:
            if not self.overridden:
                raise
            raise DreamError(
                f"The project's own prompt does not render ({', '.join(self.overridden)}): {error}.",
                "Correct it, or remove it to use dream's own.",
            ) from None


@lru_cache(maxsize=1)
def _environment_for(sources: tuple[tuple[str, str], ...]) -> ImmutableSandboxedEnvironment:
    environment = ImmutableSandboxedEnvironment(
        loader=DictLoader(dict(sources)), undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["data"] = _as_data
    return environment


def _as_data(text: str) -> str:
    """Wrap the text in a tag made from its digest, so that the text cannot hold its own closing tag."""
    tag = f"data-{digest(text, 8)}"
    return f"<{tag}>\n{text.strip(chr(10))}\n</{tag}>"
