"""What the hook and its installer parse: settings files, the end of a live log, and the owner's last words."""

import json
import os
from unittest import mock

from dream.hooks.finish_signals import is_sign_off, last_exchange
from dream.hooks.settings_text import json_append, json_remove, json_replace
from tests.fuzz import logs
from tests.fuzz.damage import as_json, noise, reshaped, torn
from tests.support.world import write


def a_json_edit_changes_one_place(rng, _):
    settings = {"first": _value(rng, 3), noise(rng, 2): _value(rng, 3)}
    layout = {"indent": rng.choice([None, 0, 2, "\t"]), "separators": rng.choice([(",", ":"), (" , ", " : "), None])}
    text = json.dumps(settings, ensure_ascii=rng.random() < 0.5, **layout) + rng.choice(["", "\n"])
    text = rng.choice(["", " \n"]) + text.replace("\n", rng.choice(["\n", "\r\n", "\r"]))
    holder, path = settings, []
    while inner := [key for key in _keys(holder) if isinstance(holder[key], dict | list) and rng.random() < 0.5]:
        holder, path = holder[inner[0]], [*path, inner[0]]
    key, value = "new" if isinstance(holder, dict) else None, _value(rng, 2)
    longer = json_append(text, path, key, value)
    place = [*path, key or len(holder)]
    assert json_remove(longer, place) == text, f"remove: {text!r}"
    holder.update(new=value) if key else holder.append(value)
    assert json.loads(longer) == settings
    holder[place[-1]] = "other"
    assert json.loads(json_replace(longer, place, "other")) == settings
    del holder[gone := rng.choice(_keys(holder))]
    assert json.loads(json_remove(json_replace(longer, place, "other"), [*path, gone])) == settings


def the_hook_finds_the_last_prompt_in_a_damaged_log(rng, folder):
    harness = rng.choice(["claude_code", "codex"])
    records = getattr(logs, harness)(logs.Script(rng, folder))
    prompt = records.pop()
    records.insert(rng.randint(2, len(records)), prompt)
    lines, at = [as_json(rng, record) for record in records], rng.randrange(len(records))
    path = write(folder / ("rollout-a.jsonl" if harness == "codex" else "a.jsonl"), b"\n".join(lines))
    with mock.patch.dict(os.environ, clear=True):
        expected = last_exchange({"transcript_path": str(path)}).prompt
        assert expected.startswith(("OWNER", "<bash-input>"))
        lines[at] = as_json(rng, reshaped(rng, records[at])) if rng.random() < 0.8 else torn(rng, lines[at])
        write(path, b"\n".join(lines))
        found = last_exchange({"transcript_path": str(path)})
    assert "OTHER" not in found.prompt, f"forged: {lines[at]}"
    assert found.prompt == expected or not found.is_attended or b"OTHER" not in lines[at] or b"user" in lines[at]


def what_is_pasted_is_no_sign_off(rng, _):
    pasted = noise(rng, 12, ["bye", "that's all", "wrap up", "\n\n", " ", "<ide_a>", "</ide_a>"]).replace("`", "")
    assert not is_sign_off(f"Look at this:\n```\n{pasted}\n```")
    assert is_sign_off(f"```\n{pasted}\n```\n\nThat's all for today.")


def _value(rng, depth):
    kind, size = rng.randrange(4 if depth else 2), rng.randint(0, 3)
    if kind < 2:
        return noise(rng, 3, ["{", "}"]) if kind else rng.choice([None, True, -1.5e30, 7])
    values = [_value(rng, depth - 1) for _ in range(size)]
    return values if kind == 2 else {noise(rng, 2): value for value in values}


def _keys(holder):
    return list(holder if isinstance(holder, dict) else range(len(holder)))


PROPERTIES = {
    a_json_edit_changes_one_place: 150,
    the_hook_finds_the_last_prompt_in_a_damaged_log: 100,
    what_is_pasted_is_no_sign_off: 100,
}
