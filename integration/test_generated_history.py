import json
import subprocess
import sys

from benchmarks.export import GENERATOR
from dream.redact.redactor import PLACEHOLDER
from dream.schema.corpus import parse_unit


def short_outputs(home):
    for path in home.glob(".claude/projects/*/*.jsonl"):
        for record in map(json.loads, path.read_text("utf-8").splitlines()):
            result = record.get("toolUseResult")
            if isinstance(result, dict) and 0 < len(result.get("stdout", "")) < 2_000:
                yield result["stdout"]


def test_every_word_of_the_owner_and_no_secret_in_few_bytes(world):
    generate = [sys.executable, "-B", GENERATOR, world.home, world.project, "--mb", "30"]
    subprocess.run([*generate, "--seed", "7"], check=True)
    truth = json.loads((world.home / "truth.json").read_text("utf-8"))
    manifest, corpus = world.export()
    assert [text for text in truth["needles"] + truth["lookalikes"] if text not in corpus] == []
    assert [secret for secret in truth["secrets"] if secret in corpus or secret in json.dumps(manifest)] == []
    delivered = {passage.text for passage in parse_unit(corpus)}
    harmless = [text for text in short_outputs(world.home) if not text.startswith("DEBUG=1")]
    assert harmless and [text for text in harmless if text not in delivered] == []
    assert len(PLACEHOLDER.findall(corpus)) <= sum(manifest["redactions"].values())
    assert len(corpus.encode()) <= 0.08 * sum(source["bytes"] for source in manifest["sources"])
