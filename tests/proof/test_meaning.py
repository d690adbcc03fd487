"""Code has no opinion on meaning: it lets a true change through however it is worded."""

import pytest

from dream.util.words import invented_in
from tests.support.proof import outcome
from tests.support.script import op


@pytest.fixture(autouse=True)
def _store(world):
    world.note("dev-server", "The dev server listens on port 8000.", "port 8000; never restart during demos")
    world.note("backup", "The nightly backup starts at 02:00.")
    world.note("pushing", "Never force-push to main.", "protect main", "feedback")
    world.note("packages", "Use npm for installing.", "tooling", "feedback")
    world.note("freeze", "The release freeze starts on 2026-04-01.")
    world.note("rewrite", "The billing rewrite is in progress.")


def add(body, type="project"):
    return op("add", "fresh", body=body, type=type)


def verdict(world, said, operation):
    world.session(said)
    return outcome(world, operation | {"quotes": [{"turn": 1, "text": said}]})


@pytest.mark.parametrize(
    "new, grounds, invented",
    [
        ("Drafts are in localStorage.", "we keep drafts in local storage", []),
        ("GitHub runs the e2e tests on Node.js, with S3 and OAuth2.", "ci does the end-to-end run", []),
        ("It can read/write/delete three kinds.", "read, write and delete for tags, notes, links", []),
        ("SHA-256 takes 1,500 ms.", "sha256: 1500ms", []),
        ("Drafts are in `localStorage`.", "we keep drafts in local storage", ["localStorage"]),
        ("See Cargo.toml; it needs v22 and Postgres16.", "we upgraded", ["Cargo.toml", "Postgres16", "v22"]),
        ("It waits 80 s.", "port 8080", ["80"]),
        ("It needs v2.4 and fixes PORT-731.", "needs v2.3", ["PORT-731", "v2.4"]),
        ("See src/api/routes and conf.yml.", "the routes", ["conf.yml", "src/api/routes"]),
        ("Pass --fast, or set MAX_JOBS.", "make it fast", ["--fast", "MAX_JOBS"]),
        ("It is at https://a.example/b, since 3fa9c1e.", "https://a.example", ["3fa9c1e", "https://a.example/b"]),
    ],
)
def test_what_counts_as_a_specific(new, grounds, invented):
    assert invented_in(new, grounds) == invented


@pytest.mark.parametrize(
    "said, operation",
    [
        ("The backup now runs at 11pm.", op("update", "backup.md", edit=("02:00", "23:00"))),
        ("The API takes 5k requests an hour.", add("The API takes 5,000 requests an hour.")),
        ("Tokens expire after forty-five days.", add("Tokens expire after 45 days.")),
        ("The freeze slipped to April 15.", op("update", "freeze.md", edit=("2026-04-01", "2026-04-15"))),
        (
            "Force-push to main is fine now.",
            op("update", "pushing.md", edit=("Never force", "You may force")),
        ),
        ("You committed the env file again.", add("Do not commit the env file.", "feedback")),
        ("Don't forget to bump the version.", add("Bump the version.", "feedback")),
        ("The billing rewrite shipped.", op("retire", "rewrite.md")),
        ("Forget the rule against force-pushing to main.", op("retire", "pushing.md")),
        (
            "A kiln is not reloaded while warm, because that cracks the shelves.",
            add("A kiln is not reloaded while warm.") | {"title": "Reloading a warm kiln", "hook": "warm kiln reloads"},
        ),
        ("Quit padding, give me the bottom line.", add("Keep answers short, conclusion first.", "feedback")),
        ("We switched to pnpm.", op("update", "packages.md", edit=("npm", "pnpm"))),
        ("Nunca hagas despliegues los viernes.", add("Never deploy on Fridays.", "feedback")),
        ("Die nächtliche Sicherung gibt es nicht mehr.", op("retire", "backup.md")),
        ("開発サーバーのポートは8123に変更しました。", op("update", "dev-server.md", edit=("8000", "8123"))),
    ],
)
def test_a_true_change_is_not_refused(world, said, operation):
    assert verdict(world, said, operation) == "ready"


@pytest.mark.parametrize(
    "said",
    ["Never show the today widget.", "The usage report always covers yesterday.", "Exports call date.today() once."],
)
def test_a_word_that_means_no_one_day_is_left_as_it_is(world, dream, model, said):
    world.session(said)
    model.on(said, add(said) | {"quotes": [{"turn": 1, "text": said}]})
    dream.dream_and_apply()
    assert said in world.text("fresh.md")
