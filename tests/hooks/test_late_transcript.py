import json
import time

from dream.hooks.finish_signals import last_exchange


def test_a_prompt_that_is_not_written_yet_is_waited_for(tmp_path, monkeypatch):
    def line(prompt_id, text):
        return json.dumps({"type": "user", "promptId": prompt_id, "message": {"content": text}}) + "\n"

    transcript, first = tmp_path / "session.jsonl", line("one", "Explain the build.")
    transcript.write_text(first)
    monkeypatch.setattr(time, "sleep", lambda _: transcript.write_text(first + line("two", "Good night.")))
    payload = {"transcript_path": str(transcript)}
    assert last_exchange(payload | {"prompt_id": "one"}).prompt == "Explain the build."
    assert last_exchange(payload | {"prompt_id": "two"}).prompt == "Good night."
