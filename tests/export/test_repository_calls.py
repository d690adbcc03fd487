from dream.export.condense import RepositoryCalls
from dream.sources.provenance import Places, Provenance
from dream.sources.turns import describe_call

ANSWERED = [
    "cat src/a.py",
    "cd src && sed -n '1,20p' a.py",
    'grep -rn -A 3 "one|two; three" src/*.py 2>/dev/null | sort | head -5',
    "find src -name '*.py' | wc -l",
    "ls; echo ---; git -C src log --oneline -5",
    "git show main:src/a.py",
    "rtk git status && time git diff",
]
NOT_ANSWERED = [
    "tail -20 build.log",
    "grep error *.log",
    "cat src/a.py /etc/hosts",
    "ls ~",
    "cd .. && ls",
    "cd && ls",
    "git -C ../other log",
    "git push",
    "time git push",
    "ssh server git log",
    "make && git diff",
    "make | grep error",
    "cat src/a.py | python",
    "cat src/a.py > copy.py",
    'cat src/a.py; echo "$(make)"',
    "find src -exec make {} +",
    "cat 'src/a.py",
    "echo hello",
]
SEARCHES = [
    ("Grep", {"pattern": "x"}, True),
    ("Grep", {"pattern": "x", "path": "src"}, True),
    ("Grep", {"pattern": "x", "path": "logs"}, False),
    ("Glob", {"pattern": "**/*.py"}, True),
    ("Glob", {"pattern": "/var/log/*"}, False),
]


def test_a_call_is_the_repositorys_only_if_it_just_reads_what_git_tracks(world):
    world.commit({"src/a.py": "x"})
    provenance = Provenance(Places((world.project,), world.store, ()))
    calls = RepositoryCalls(world.project, provenance)
    cases = [("Bash", {"command": line}, line in ANSWERED) for line in ANSWERED + NOT_ANSWERED] + SEARCHES
    found = [(name, given, calls.includes(describe_call(name, given, str(world.project)))) for name, given, _ in cases]
    assert found == cases
