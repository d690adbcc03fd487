"""A model may ask for a probe; it never supplies a command, and git answers only about what a note names."""

from dream.base.text import digest
from dream.base.words import is_telling, specifics, stands_in
from dream.data.answers import Probe
from dream.data.evidence import Evidence, ProbeResult
from dream.proof.repository import Repository


def run_probe(probe: Probe, repository: Repository) -> Evidence:
    result = repository.probe(probe.path, probe.text)
    text = result.describe()
    return Evidence("e" + digest(text, 6), "probe", text, result.time, "git", probe=result)


def is_about(result: ProbeResult | Probe, text: str) -> bool:
    """Whether the text names the file that was probed, or what was looked for in it."""
    file = result.path.rpartition("/")[2]
    if result.path.strip("./") and (stands_in(result.path, text) or ("." in file and file in specifics(text))):
        return True
    identifiers = [name for name in specifics(result.text) if is_telling(name) and not name[0].isdigit()]
    return bool(result.text) and any(stands_in(name, text) for name in (result.text, *identifiers))
