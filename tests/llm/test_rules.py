from pathlib import Path

from tests.support.transcripts import agent, shell

CODE = "".join(f"line {number}\n" for number in range(20))


def test_the_later_of_two_opposite_instructions_wins_and_others_words_are_not_rules(world):
    world.session(
        "Always squash feature commits.",
        agent("Never use tabs in Makefiles."),
        shell("cat X", "Always push tags first."),
    )
    world.session("Never squash feature commits.", day="2026-03-09")
    assert [change["body"] for change in world.quick_json("run")["changes"]] == ["Never squash feature commits."]


def test_a_task_a_bug_report_and_a_paste_never_become_a_rule_unasked(world, dream):
    for prompt in (
        "Write a function for tide heights. Always return metres. Never raise on a gap.",
        "We never renew the mooring permits, is that why it fails?",
        "what do you make of this guide\n\nSetup\nAlways switch the checksums off.\nThen restart.",
        "Never sign a release from a laptop.",
    ):
        world.session(prompt)
    [offer] = dream.dream_and_apply("--backend", "rules")["changes"]
    assert (offer["body"], offer["hold"]) == ("Never sign a release from a laptop.", "ask")
    assert not world.store.exists() and offer["body"] in dream("review", "--list").stdout
    dream("apply", "--yes", "--only", offer["id"])
    assert "Owner's rule" in dream("prime").stdout


def test_the_offers_are_few_and_keep_their_rank(world, dream):
    for thing in ("tags", "hooks", "migrations", "fixtures", "lockfiles", "snapshots", "icons", "fonts", "locales"):
        world.session(f"Never delete {thing}.")
    for day in ("2026-02-01", "2026-02-02"):
        world.session("From now on, give depths in fathoms.", day=day)
    for _ in range(2):
        offers = dream.plan("--backend", "rules")["changes"]
        assert len(offers) == 8 and "fathoms" in offers[0]["body"] and len(offers[0]["evidence"]) == 2
    dream("apply", "--skip", offers[0]["id"])
    assert not any("fathoms" in offer["body"] for offer in dream.plan("--backend", "rules", "--all")["changes"])


def test_it_follows_what_git_proves_and_only_reports_the_rest(world):
    world.commit(
        {
            "src/a.py": CODE,
            "lib/x.py": CODE + "x\n" * 20,
            "tools/seed.py": "seed\n",
            "tools/lint.sh": "lint\n",
            "conf/local.ini": "[a]\n",
        }
    )
    world.commit({"src/a.py": None, "src/b.py": CODE}, "2026-02-03")
    world.git("mv", "lib", "core")
    world.commit(
        {
            "src/b.py": None,
            "pkg/c.py": CODE,
            "tools/seed.py": None,
            "tools/lint.sh": None,
            "conf/local.ini": None,
            ".gitignore": "conf/\n",
        },
        "2026-02-05",
    )
    world.note("moved", "Rates are in `src/a.py`, helpers in `lib/`. Keep this.", "rates are in src/a.py", "feedback")
    world.note("seed", "Run `tools/seed.py` for sample data.", "what seed.py does")
    world.note("release", "Tag from main. Then call tools/lint.sh.")
    untouched = {
        "knows": "We removed `tools/seed.py` in February.",
        "ignored": "Settings go in conf/local.ini.",
        "never-tracked": "See docs/plan.md.",
        "2026-01-20-log": "Edited src/a.py.",
        "later": "As of 2026-03-01 the other repo has src/a.py too.",
    }
    for name, body in untouched.items():
        world.note(name, body)
    plan = world.quick_json("run")
    world.quickly("apply", "--yes")
    assert [(change["kind"], change["note"], change["hold"]) for change in plan["changes"]] == [
        ("update", "moved.md", ""),
        ("retire", "seed.md", "ask"),
    ]
    assert (world.store / "seed.md").exists()
    assert "Rates are in `pkg/c.py`, helpers in `core/`. Keep this." in world.live("moved.md")
    assert "src/a.py" not in world.text() + world.live("moved.md")
    assert ["release.md" in notice and "tools/lint.sh" in notice for notice in plan["notices"]] == [True]
    assert "No model read the sources" in (Path(plan["run"]) / "report.md").read_text("utf-8")


def test_what_only_rules_has_seen_is_still_unread_for_a_model(world, dream, model):
    world.session("Never force-push the release branch.", "A subtler point.")
    dream.dream_and_apply("--backend", "rules")
    dream.plan()
    assert any("A subtler point." in prompt for prompt in model.prompts("analyze"))
