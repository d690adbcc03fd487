import json
import subprocess

import pytest

from dream import api
from dream.proof.stale.code import names_defined, targets_defined, values_given
from dream.proof.stale.statements import code_claims
from dream.store.markdown.note_edits import FROM_THE_INDEX
from tests.support.world import require_posix, symlink, write

TEXT = "".join(f"line {number}\n" for number in range(20))
KILN = "import fetchClay from 'c';\nconst PEAK_HEAT = 900;\nfunction loadShelves() {}\nfunction coolDown(hours) {}\n"
FIRED = "const PEAK_HEAT = 1100;\n// loadShelves is no more\nfunction restPots(hours) {}\n"
SCRIPTS = '{"scripts": {"pack:pots": "node x"}}'


def found(world, *arguments, expect=0):
    lines = world.quickly("check-facts", "--format=jsonl", *arguments, expect=expect).stdout.splitlines()
    return [(item["level"], item["code"], item["line"], item["problem"]) for item in map(json.loads, lines)]


def problems(world, **options):
    return [problem for *_, problem in found(world, **options)]


@pytest.fixture
def kiln(world):
    world.commit({"src/fire.js": KILN, "package.json": SCRIPTS, "Makefile": "glaze:\n\tdip\n"}, "2026-01-05")
    lines = [
        "`PEAK_HEAT=900` sets the top.",
        "`kiln.loadShelves()` fills it, with `fetchClay` and `neverThere`.",
        "Then `coolDown`.",
        "Run `npm run pack:pots`, and make glaze by hand.",
        "```sh\nmake glaze\n```",
    ]
    world.note("kiln", "\n\n".join(lines))
    return {"src/fire.js": FIRED, "package.json": '{"scripts": {}}', "Makefile": "dip:\n\tdip\n"}


def test_names_values_and_commands_are_warnings_that_name_the_commit(world, kiln):
    assert found(world) == []
    world.commit(kiln, "2026-03-05")
    assert found(world) == [
        ("warning", "stale-value", 7, "`PEAK_HEAT = 900` is now `PEAK_HEAT = 1100`"),
        ("warning", "stale-name", 9, "`loadShelves` is no longer in the code"),
        ("warning", "stale-name", 11, "`coolDown` is now `restPots`"),
        ("warning", "stale-command", 13, "`npm run pack:pots` is no longer in the code"),
        ("warning", "stale-command", 16, "`make glaze` is now `make dip`"),
    ]
    commit = world.git("rev-parse", "--short=7", "HEAD").strip()
    assert f"src/fire.js changed (commit {commit}, 2026-03-05): 3 places" in world.quickly("check-facts").stdout
    assert world.quickly("check-facts", "--format=github").stdout.count("::warning ") == 5
    assert world.quick_json("check-facts", "--strict", expect=1) == {"stale": []}
    assert api.check_facts(world.project, world.store) == []
    assert len(api.check_facts(world.project, world.store, all_kinds=True)) == 5
    world.quickly("check-facts", "--write-baseline")
    assert found(world, "--strict") == []


def test_another_target_in_the_same_place_is_no_successor(world, kiln):
    world.commit({"Makefile": "smash:\n\trm -r pots\n"})
    assert problems(world) == ["`make glaze` is no longer in the code"]


@pytest.mark.parametrize("makefile", ["gla%:\n\tdip\n", "STEPS := dry \\\n  glaze\n$(STEPS):\n\tdip\n"])
@pytest.mark.parametrize("value", ['Number(env("HEAT", "900"))', "settings.heat ?? 900"])
def test_a_claim_holds_through_a_pattern_a_variable_or_a_default(world, kiln, makefile, value):
    world.commit({"Makefile": makefile, "src/fire.js": KILN.replace("900", value)})
    assert found(world) == []


def test_a_dream_corrects_each_sentence_of_a_line(world):
    world.commit({"src/fire.js": TEXT})
    world.note("kiln", "It starts in src/fire.js. Lint `src/fire.js` often.")
    world.commit({"src/fire.js": None, "lib/fire.js": TEXT})
    assert len(found(world, expect=1)) == 1
    world.quickly("run", "--backend", "rules")
    world.quickly("apply", "--yes")
    assert found(world) == []


def test_scripts_and_route_groups_are_paths(world):
    files = {"bin/release": "ship", "web/(shop)/[id]/page.tsx": "page"}
    world.commit(files | {"web/(shop)/cart.tsx": "cart"})
    world.note("kiln", "Run ./bin/release --now.\n\nEdit `web/(shop)/[id]/page.tsx` (in web/(mostly)).")
    world.commit(dict.fromkeys(files))
    assert problems(world, expect=1) == [f"{path} was deleted" for path in files]


def test_what_is_not_committed_counts_both_ways(world, kiln):
    write(world.project / "src/fire.js", FIRED)
    assert "src/fire.js changed (not committed yet): 3 places" in world.quickly("check-facts").stdout
    world.commit({})
    write(world.project / "src/fire.js", KILN)
    assert found(world) == []


def test_what_only_moved_has_not_ended(world, kiln):
    world.commit({"src/fire.js": "", "lib/heat.py": "PEAK_HEAT = 900.0\ndef loadShelves(): coolDown()\n"})
    assert found(world) == []


def test_no_prose_comment_or_test_keeps_a_claim_alive(world, kiln):
    remarks = {"a.py": 'def f():\n    """Like coolDown."""\n', "b.js": "go(); // as loadShelves did\n"}
    world.commit(kiln | remarks | {"docs/old.md": KILN, "tests/heat.js": "PEAK_HEAT = 900\n"})
    assert len(found(world)) == 5


def test_a_line_is_as_old_as_its_sentence_and_one_from_later_tells_history(world):
    world.store = world.project / "memory"
    world.note("first", "Text.")
    world.commit({"src/fire.js": KILN})
    world.note("kiln", "Call `coolDown` to rest (the fan was loud). Wait.\n\nThe bug was in `loadShelves`.")
    world.commit({})
    world.note("same", "We stopped calling `coolDown`.")
    world.commit({"src/fire.js": FIRED})
    write(world.store / "kiln.md", world.text("kiln.md").replace("Wait.", "Wait an hour."))
    world.note("later", "People still ask for `loadShelves`.")
    world.commit({})
    assert problems(world) == ["`coolDown` is now `restPots`"]


@pytest.mark.parametrize(
    ("above", "below", "left"),
    [
        ("", "2026-03-05 起不用 `src/fire.js` 了。", ["loadShelves", "src/vent.js"]),
        ("", "另见 `src/fire.js`。", ["src/fire.js", "coolDown", "loadShelves", "src/vent.js"]),
        ("", "2026-03-05 起不用 `coolDown` 了。", ["src/fire.js", "loadShelves", "src/vent.js"]),
        ("> 已解决(2026-03-05):不用 `src/fire.js` 了。", "", ["src/vent.js"]),
        ("> 已核对(2026-03-05)。", "", ["src/fire.js", "coolDown", "loadShelves", "src/vent.js"]),
    ],
)
def test_a_dated_correction_makes_history_of_what_it_names(world, above, below, left):
    world.store = world.project / "memory"
    world.note("first", "Text.")
    world.commit({"src/fire.js": KILN, "src/vent.js": TEXT}, "2026-01-05")
    body = "`src/fire.js` 里有 `coolDown`。\n\n先调 `loadShelves`。\n\n风门在 `src/vent.js`。"
    world.note("kiln", body)
    world.commit({}, "2026-02-05")
    world.commit({"src/fire.js": None}, "2026-03-05")
    write(world.store / "kiln.md", world.text("kiln.md").replace(body, f"{above}\n\n{body}\n\n{below}"))
    world.commit({}, "2026-03-06")
    world.commit({"src/vent.js": None}, "2026-04-05")
    assert sorted(problem.split()[0].strip("`") for problem in problems(world, expect=1)) == sorted(left)


def test_the_words_of_a_shortened_hook_are_not_made_young_by_their_move(world):
    world.store = world.project / "memory"
    index = "- [Kiln](kiln.md) — firing starts in `src/fire.js`\n"
    world.commit({"src/fire.js": KILN, "memory/kiln.md": "Text.\n", "memory/MEMORY.md": index})
    world.commit({"src/fire.js": None})
    write(world.store / "MEMORY.md", "- [Kiln](kiln.md) — firing\n")
    world.append("kiln.md", f"\n{FROM_THE_INDEX}firing starts in `src/fire.js`\n")
    world.commit({})
    assert problems(world, expect=1) == ["src/fire.js was deleted"]


def test_a_correction_excuses_no_blurb_or_description(world):
    world.commit({"src/fire.js": KILN}, "2026-01-05")
    world.commit({"src/fire.js": None}, "2026-03-05")
    world.note("kiln", "见 `src/fire.js`。\n\n2026-03-09 起不用 `src/fire.js` 了。", hook="见 src/fire.js")
    assert [line for _, _, line, _ in found(world, expect=1)] == [1, 3]


def test_a_label_with_a_date_and_a_commit_opens_a_record(world):
    world.commit({f"src/{name}.js": name * 40 for name in "abcdef"}, "2026-01-05")
    parts = [
        "**迁移 (2026-01-04, 3f2a9c1)**: 完成。\n- 跑了 `src/a.js`\n  - 和 `src/b.js`",
        "入口是 `src/c.js`。",
        "**规则 (2026-01-04)**: 先读\n- `src/d.js`",
        "**入口**: `src/e.js` (2026-01-04, 3f2a9c1)",
        "## 迁移 (2026-01-04, 3f2a9c1)\n\n跑了 `src/f.js`。",
    ]
    world.note("kiln", "\n\n".join(parts))
    world.commit({f"src/{name}.js": None for name in "abcdef"}, "2026-03-05")
    assert problems(world, expect=1) == [f"src/{name}.js was deleted" for name in "cde"]


def test_a_bare_name_may_mean_a_file_that_git_was_told_to_ignore(world):
    world.commit({"local.json": "1", "client/local.json": "2", "old.json": "3"})
    world.note("setup", "Settings are in `local.json` and `old.json`.")
    world.commit({"local.json": None, "old.json": None, "client/local.json": None, ".gitignore": "/client/local.json"})
    assert problems(world) == ["old.json was deleted"]


def test_git_calls_do_not_grow_with_the_claims(world, monkeypatch):
    world.commit({f"src/k/m{n}.py": f"SIZE_{n} = 6\ndef go_{n}(): ...\n" for n in range(20)} | {"a/b/c.py": TEXT})
    world.commit({f"src/k/m{n}.py": f"SIZE_{n} = 7\n" for n in range(20)} | {"a/b/c.py": None})
    calls, counts, start = [], [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda command, **how: calls.append(command) or start(command, **how))
    for size in (1, 20):
        for n in range(size):
            write(world.store / f"n{n}.md", f"`SIZE_{n} = 6` for `go_{n}` in b/c.py.")
        world.append("MEMORY.md", "")
        calls.clear()
        assert len(found(world, expect=1)) == 3 * size
        counts.append(len(calls))
    assert counts[0] == counts[1] > 0


def test_a_dream_searches_the_history_once(world, kiln, monkeypatch):
    world.commit(kiln, "2026-03-05")
    calls, start = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda command, **how: calls.append(command) or start(command, **how))
    world.quickly("run", "--backend", "rules", "--yes")
    assert sum("--full-history" in command and "-p" in command for command in calls) == 1


def test_a_path_from_a_subfolder_is_followed_unless_it_may_mean_another_file(world):
    files = ["src/kiln/cool.js", "src/kiln/vent.js", "src/kiln/door.js", "a/io/x.js", "b/io/x.js", "src/logo.svg"]
    world.commit({path: path * 9 for path in [*files, "tests/glaze.dat"]} | {"src/main.js": "open('glaze.dat')"})
    world.note("kiln", "See `kiln/cool.js`, kiln/vent.js, `kiln/door.js`, `io/x.js`, `logo.svg` and `glaze.dat`.")
    moved = {"src/oven/vent.js": files[1] * 9, "lib/kiln/door.js": files[2] * 9, "c/x.js": files[3] * 9}
    world.commit(dict.fromkeys([*files, "tests/glaze.dat"]) | moved)
    assert [(level, problem) for level, _, _, problem in found(world, expect=1)] == [
        ("error", "kiln/cool.js was deleted"),
        ("error", "kiln/vent.js is now src/oven/vent.js"),
        ("warning", "logo.svg was deleted"),
    ]
    world.quickly("check-facts", "--fix", expect=1)
    assert "`kiln/cool.js`, src/oven/vent.js, " in world.live("kiln.md")


def test_a_folder_has_moved_to_where_most_of_its_files_went(world):
    files = {f"src/kiln/{name}.js": name * 40 for name in "abcd"}
    world.commit(files)
    world.note("lint", "Lint covers `src/kiln/**`.\n\nFiring (src/kiln) is slow.")
    moved = {path.replace("src", "lib").replace("d.js", "e.js"): text for path, text in files.items()}
    world.commit(dict.fromkeys(files) | moved)
    assert problems(world, expect=1) == ["src/kiln is now lib/kiln"] * 2


@pytest.mark.parametrize("commands", [["run --backend rules", "apply --yes"], ["check-facts --fix --yes"]])
def test_a_plain_word_does_not_follow_the_folder_of_its_name(world, commands):
    world.commit({"kiln/fire.js": TEXT})
    world.note("tool", "The tool is called kiln. Its source is in kiln/ and nowhere else.", "how kiln got its name")
    world.commit({"kiln/fire.js": None, "oven/fire.js": TEXT})
    [stale] = world.quick_json("check-facts", expect=1)["stale"]
    assert (stale["path"], stale["renamed_to"]) == ("kiln", "oven")
    index = world.text()
    for command in commands:
        world.quickly(*command.split())
    assert "called kiln. Its source is in oven/ and" in world.live("tool.md") and world.text() == index


def test_a_file_that_became_a_folder_has_moved(world):
    world.commit({"app/store.py": TEXT, "app/net.py": "net", "app/net/http.py": "http"})
    world.note("layout", "See app/store.py and app/net.py.")
    world.commit({"app/store.py": None, "app/net.py": None, "app/store/__init__.py": "new"})
    assert problems(world, expect=1) == ["app/net.py was deleted", "app/store.py is now app/store"]


def test_an_ignored_folder_is_passed_over_in_a_fresh_clone(world):
    world.commit({"renders/a.txt": "a", "shop/old/b.txt": "b", "shop/old/b.log": "c"})
    world.note("art", "Pictures go into `renders/` and `shop/old/`.")
    world.git("rm", "-rq", "renders", "shop")
    world.commit({".gitignore": "/renders/\n*.log\n"})
    assert problems(world, expect=1) == ["shop/old was deleted"]


def test_a_folder_that_became_a_link_hides_no_ignored_file(world):
    world.commit({"a/x.txt": "a", "z/local.json": "{}"})
    world.note("art", "Settings are in `z/local.json`.")
    world.git("rm", "-rq", "a", "z")
    symlink(world.project / "a", "elsewhere")
    world.commit({".gitignore": "local.json\n"})
    assert found(world) == []


def test_run_and_the_gate_agree_on_an_imported_store_and_on_logs(world):
    world.store = world.project / "memory"
    world.commit({"shop/till.html": TEXT, "shop/cart.html": "cart"}, "2026-01-05")
    world.commit({"shop/till.html": None, "web/till.html": TEXT}, "2026-02-05")
    world.git("rm", "-q", "--cached", "shop/cart.html")
    world.git("commit", "-qm", "Stop tracking")
    world.note("till", "The live page is `shop/till.html`, beside `shop/cart.html`.")
    world.note("diary", "- 2026-01-20 a long day\n  - edited shop/till.html\n\n## 2026-01-21\n\nSaw shop/till.html.")
    world.note("young", "People ask for `shop/till.html`.", front="created: 2026-02-06\n")
    world.git("add", "memory")
    world.git("commit", "-qm", "Import")
    assert problems(world, expect=1) == ["shop/till.html is now web/till.html"]
    assert [change["note"] for change in world.quick_json("run", "--backend", "rules")["changes"]] == ["till.md"]


def test_run_says_when_git_cannot_read_the_history(world):
    require_posix("removing a file that git made read-only")
    world.commit({"big.txt": TEXT})
    blob = world.git("rev-parse", "HEAD:big.txt").strip()
    world.commit({"big.txt": None, "other.txt": TEXT + "more\n"})
    (world.project / ".git/objects" / blob[:2] / blob[2:]).unlink()
    world.note("clay", "See ./big.txt.")
    assert "cannot read the history" in world.quickly("check-facts", expect=2).stderr
    assert "cannot read the history" in world.quickly("run", "--backend", "rules").said


@pytest.mark.parametrize(
    ("text", "claims"),
    [
        ("`MAX_SEATS` (default **48**) and `ttl: 1.5`", ["MAX_SEATS = 48", "ttl = 1.5", "MAX_SEATS"]),
        ("`rate=1/60`, and so x = 3", []),
        ("`Kiln` has `fire()`, not `plain`, `use_*` or `src/my_file`", ["Kiln", "fire"]),
        ("`pnpm --filter web run build:all && yarn lint`", ["pnpm run build:all", "yarn lint"]),
        ("`npm install`, `bun test`, `npm test`, `make -C docs V=1 html`", ["npm test", "make html"]),
        ("`just <name>`, `npm run gen:*`, `task db:up`", ["task db:up"]),
    ],
)
def test_what_a_sentence_claims(text, claims):
    assert [claim.text for claim in code_claims(text, is_code=False)] == claims


@pytest.mark.parametrize(
    ("line", "is_defined"),
    [
        *(("async def heat(self):", True), ("func (k *Kiln) heat(n int) error {", True), ("pub fn heat() {", True)),
        *(("export class heat implements Oven {", True), ("  private static List<Pot> heat(int n)", True)),
        *(("  heat(n: number): void {", True), ("    self.heat = 9", True), ("  heat?: number;", True)),
        *(("  def self.heat", True), ("fun Kiln.heat() = 9", True), ('\theat  []time.Duration `json:"h"`', True)),
        *(("import { heat } from 'kiln';", False), ("const heat = require('heat');", False), ("  heat(9);", False)),
        *(("  oven.heat = 9;", False), ("    heat=9,", False), ("  heat: true,", False), ("  heat={9}", False)),
    ],
)
def test_a_use_defines_nothing(line, is_defined):
    assert ("heat" in names_defined("a.code", line)) == is_defined


@pytest.mark.parametrize(
    ("runner", "line", "targets"),
    [
        ("npm", '"build": "vite build", "vite": "^5.0.0", "kit": "workspace:*"', {"build"}),
        ("make", "all check: build", {"all", "check"}),
        ("make", "FLAGS := -O2", set()),
        ("just", "@serve port='80': build", {"serve"}),
        ("just", "version := '1'", set()),
        ("task", "  db:up:", {"db:up"}),
    ],
)
def test_targets(runner, line, targets):
    assert targets_defined(runner, line) == targets


def test_values_as_languages_write_them():
    code = 'HEAT: int = 1_000\n"HEAT": "hot",\n#define HEAT 9\nMAX_HEAT = 2\nif HEAT == 3:\nHEAT = 60 * 60; // an hour'
    assert list(values_given("HEAT", code)) == ["1_000", '"hot"', "9", "60 * 60"]


def test_what_a_dependency_or_a_document_long_gone_defined_is_not_the_projects(world):
    gone = {"lib/vendor/clay.js": "function wedgeClay() {}\n", "OLD.MD": "function mixSlip() {}\n"}
    world.commit(gone | {"src/fire.js": KILN}, "2026-01-05")
    world.note("kiln", "Call `wedgeClay`, `mixSlip` and `loadShelves`.")
    world.git("rm", "-q", *gone)
    world.commit({"src/fire.js": FIRED}, "2026-03-05")
    assert problems(world) == ["`loadShelves` is no longer in the code"]


@pytest.mark.parametrize(
    "heading, is_found", [("Glazes (`src/glaze/`)", True), ("Kilns (`src/kiln/`)", False), ("Files", False)]
)
def test_a_listed_file_is_looked_for_in_the_folder_of_its_heading(world, heading, is_found):
    guide = f"# Guide\n\n## {heading}\n\n- `types.go` - the data types\n"
    files = {f"src/{name}.go": f'open("{name}", "types.go")\n' for name in ("glaze/types", "glaze/mix", "kiln/types")}
    world.commit(files | {"CLAUDE.md": guide}, "2026-01-05")
    world.commit({"src/glaze/types.go": None}, "2026-02-05")
    assert ("src/glaze/types.go" in world.quickly("check-facts", "CLAUDE.md", expect=None).stdout) == is_found
