"""A model may ask for a probe; it never supplies a command, and git answers only about what a note names."""

from dream.base.sentences import sentences
from dream.base.text import digest, one_line
from dream.base.words import is_telling, missing_specifics, share_in, specifics, stands_in
from dream.data.answers import Probe
from dream.data.changes import Edit
from dream.data.evidence import Evidence, ProbeResult, after_moves
from dream.proof.refusal import Refusal
from dream.proof.repository import Repository


def run_probe(probe: Probe, repository: Repository) -> Evidence:
    result = repository.probe(probe.path, probe.text)
    text = result.describe()
    return Evidence("e" + digest(text, 6), "probe", text, result.time, "git", probe=result)


def is_about(result: ProbeResult | Probe, text: str, by_path: bool = True) -> bool:
    """Whether the text names what was probed. With `by_path`, naming the file is enough for its contents."""
    names_path = bool(result.path.strip("./")) and (stands_in(result.path, text) or _names_file(result.path, text))
    if not result.text:
        return names_path
    identifiers = [name for name in specifics(result.text) if is_telling(name) and not name[0].isdigit()]
    names_text = stands_in(result.text, text) or any(stands_in(name, text) for name in identifiers)
    return names_text or (names_path and (by_path or share_in(result.text, text) >= 0.5))


def check_git_shows(edit: Edit, results: list[ProbeResult]) -> None:
    """With no quote, an edit may do just what git shows: follow a path, drop a dead one, or take a value."""
    telling = [result for result in results if result.outcome != "exists"]
    touched = [sentence for sentence in sentences(edit.old) if one_line(sentence) not in one_line(edit.new)]
    for sentence in touched or [edit.new]:
        bearing = [result for result in telling if is_about(result, sentence, by_path=False)]
        if not bearing:
            raise Refusal(f"no probe bears on “{one_line(sentence, 80)}”")
        if not any(result.outcome in ("deleted", "text removed") for result in bearing):
            _check_rest_stays(sentence, edit.new, bearing)


def _check_rest_stays(sentence: str, new: str, results: list[ProbeResult]) -> None:
    expected = after_moves(sentence, results)
    takes_a_value = any(result.outcome == "contains" for result in results)
    replaceable = len(missing_specifics(new, expected)) if takes_a_value else 0
    old_names = " ".join(result.path for result in results if result.outcome == "renamed")
    lost = missing_specifics(expected, f"{new}\n{old_names}")
    if len(lost) > replaceable or share_in(expected, f"{new}\n{old_names}") < (0.6 if takes_a_value else 0.8):
        raise Refusal(f"git does not show the rest of “{one_line(sentence, 80)}” to be wrong")


def _names_file(path: str, text: str) -> bool:
    name = path.rpartition("/")[2]
    return "." in name and name in specifics(text)
