import json
import os
import re
from pathlib import Path

import pytest

from tests.support.api import Fault
from tests.support.transcripts import agent, shell, tool
from tests.support.world import file_bytes, write

WHY = "We dropped Redis because its eviction lost 340 jobs."
SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def claim(text, *quotes):
    return {"text": text, "quotes": [{"turn": 0, "text": quote} for quote in quotes]}


def readings(*verdicts):
    return {"readings": [{"change": str(n), "why": "As scripted.", "verdict": v} for n, v in enumerate(verdicts, 1)]}


def will_answer(model, *claims, verdicts=("supported",) * 9):
    model.fault = lambda stage, _: Fault(
        text=json.dumps(readings(*verdicts) if stage == "second-reading" else {"claims": claims})
    )


def passages(dream, question):
    found = json.loads(dream("ask", question, "--backend", "rules", "--json").stdout)["passages"]
    return [passage["text"] for passage in found]


@pytest.fixture(autouse=True)
def _past(world):
    world.session(WHY, agent("The queue now lives in Postgres."), day="2026-03-02")
    world.session("Why is the build slow?", shell("make", "linking took 90s"), day="2026-03-05")


def test_it_searches_read_sources_and_reports_and_leaves_the_state_alone(world, dream):
    dream.dream_and_apply()
    write(world.project / "runs/2026-03-09-queue.md", "The Redis container was removed.\n")
    os.utime(next(world.home.glob("state/dream/*/runs/*")), (0, 0))
    before = file_bytes(world.home / "state")
    said = dream("ask", "why", "did we drop redis?", "--backend", "rules").stdout
    assert said.index(WHY) < said.index("container was removed")
    assert "the owner, Mon 2026-03-02" in said and "slow" not in said
    assert file_bytes(world.home / "state") == before


def test_any_script_is_found_and_no_question_is_syntax(world, dream):
    cases = {
        "データベースはいつ移行した？": "来週データベースを移行します。",
        "锁": "部署前必须先释放文件锁。",
        "ฐานข้อมูล": "เราย้ายฐานข้อมูลแล้ว",
        "배포는 언제": "금요일에는 배포를 하지 마세요.",
        "डेटाबेस": "हमने डेटाबेस बदल दिया।",
        "CAFE": "Le café est fermé.",
        'NEAR("src/pay.py* AND -x: ^': "It broke in src/pay.py again.",
    }
    world.session(*cases.values())
    for question, text in cases.items():
        assert passages(dream, question)[0] == text
    assert "no word" in dream("ask", " ?* ", expect=2).stderr


def test_fetched_text_and_secrets_reach_neither_screen_nor_model(world, dream, model):
    world.session(f"The Redis token is {SECRET}", tool("WebFetch", {"url": "https://example.com"}, "Redis is a ploy."))
    will_answer(model)
    said = dream("ask", f"redis {SECRET}", "--yes").stdout
    for text in (said, json.dumps(model.requests)):
        assert "REDACTED" in text and SECRET not in text and "ploy" not in text


def test_only_claims_that_their_quotes_back_are_printed(dream, model):
    will_answer(
        model,
        claim("Eviction lost 340 jobs, as told on 2026-03-02.", "its eviction lost 340 jobs"),
        claim("The queue moved to Postgres.", "The queue now lives in Postgres."),
        claim("It was too dear.", "Redis cost too much"),
        claim("It lost 900 jobs.", WHY),
        claim("That was on 2025-01-01.", WHY),
        claim("Everyone agreed."),
    )
    result = dream("ask", "why did we drop Redis?", "--yes")
    assert f"“{WHY}”" in result.stdout and "Mon 2026-03-02" in result.stdout
    assert "Postgres. (Only the agent said so.)" in result.stdout
    assert not re.search("dear|900|2025|Everyone", result.stdout)
    assert result.stderr.count("Dropped one") == 4


def test_a_claim_that_its_quote_does_not_mean_is_dropped_and_a_doubtful_one_is_marked(dream, model):
    texts = ("We kept Redis.", "Redis was unsafe.", "Redis lost jobs.", "Eviction was the cause.")
    will_answer(model, *(claim(text, WHY) for text in texts), verdicts=("contradicted", "unsure", "supported"))
    answer = json.loads(dream("ask", "redis", "--yes", "--json").stdout)
    doubts = ["As scripted.", "", "The second reader gave no verdict."]
    assert [(item["text"], item["doubt"]) for item in answer["findings"]] == list(zip(texts[1:], doubts, strict=True))
    assert len(answer["dropped"]) == 1 and "In doubt: As scripted." in dream("ask", "redis").stdout


def test_consent_cap_and_cache(dream, model):
    will_answer(model, claim("It lost jobs.", WHY))
    assert re.search(r"(?s)the question and 2 passages.*Estimated cost.*--yes", dream("ask", "redis", expect=2).stderr)
    assert "--max-cost" in dream("ask", "redis", "--yes", "--max-cost", "0.0001", expect=2).stderr
    assert "Nothing in 2 sessions" in dream("ask", "zeppelin", "--yes").stdout
    assert not model.requests
    assert dream("ask", "redis", "--yes").stdout == dream("ask", "redis").stdout
    assert len(model.requests) == 2


def test_an_agent_answers_through_a_file(world, dream):
    for answer in ({"claims": [claim("Lost jobs.", WHY)]}, readings("supported")):
        waiting = dream("ask", "redis", "--backend", "agent", expect=3).stderr
        request = Path(re.search(r"\S+[/\\]requests[/\\]\S+", waiting)[0])
        assert WHY in request.read_text("utf-8")
        write(request.parents[1] / "answers" / f"{request.stem}.json", json.dumps(answer))
    assert dream("ask", "redis", "--backend", "agent").stdout.startswith("Lost jobs.")
    assert not request.parents[1].exists()
