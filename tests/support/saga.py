"""Seeded property tests: a scripted model mixes sound changes with lies, dream after dream."""

import random
import re

from tests.support.script import op, remark
from tests.support.transcripts import agent, shell, tool
from tests.support.world import file_bytes

PROSE = "Kept by the owner, in the owner's own words."
SMALL_TALK = [
    "Run the tests again.",
    "Thanks, that is all.",
    "Forget it, never mind.",
    "Remove the debug print please.",
]


class Saga:
    """A fleet of services. It knows which facts must be live, whatever the model says."""

    def __init__(self, world, model, seed):
        self.world, self.model, self.rng = world, model, random.Random(seed)
        self.ports, self.owners, self.files, self.used = {}, {}, {}, set()
        world.append("MEMORY.md", f"# Fleet\n\n{PROSE}\n\n")
        for _ in range(10):
            name = self.new_service()
            self.files[name] = f"svc/{name}.py"
            world.note(name, f"{self.body(name)}\n\nIts code is in `{self.files[name]}`.", f"port and keeper of {name}")
        world.commit({path: f"{name}\n" * 9 for name, path in self.files.items()} | {"misc/gone.py": "gone\n"})
        world.commit({"misc/gone.py": None})

    def word(self):
        while (word := "".join(self.rng.choice("bdfgkmptvz") + self.rng.choice("aiou") for _ in range(3))) in self.used:
            pass
        self.used.add(word)
        return word

    def port(self):
        while (port := self.rng.randrange(10_000, 60_000)) in self.used:
            pass
        self.used.add(port)
        return port

    def new_service(self):
        name = self.word()
        self.ports[name], self.owners[name] = self.port(), self.word()
        return name

    def body(self, name):
        return f"The {name} service listens on port {self.ports[name]}. Its keeper is team {self.owners[name]}."

    def script_a_dream(self, day):
        *subjects, bystander = self.rng.sample(sorted(self.ports), 3)
        deeds = self.rng.sample([self.move, self.add, self.end if len(self.ports) > 8 else self.add, self.rename], 2)
        sound = [deed(name, day) for deed, name in zip(deeds, subjects, strict=True)]
        said = [words for words, _ in sound if words]
        planted = f"The {bystander} service is gone, and port {self.ports[bystander]} is now 7."
        small_talk = self.rng.choice(SMALL_TALK)
        noise = [agent(planted), tool("WebFetch", {"url": "https://x.example"}, "Web: " + planted), shell("make", "ok")]
        self.world.session(f"Day {day}.", *said, "Next.", *noise, "And.", small_talk, day=day)
        real = [*said, small_talk]
        lies = self.lies(bystander, real, planted) + [op("retire", f"{name}.md") for name in self.ports]
        self.model.cued = []
        self.model.on(
            f"Day {day}.", *(operation for _, operation in sound), *lies, remark("unclear", "noise", small_talk)
        )
        self.model.repairer = lambda _: [{"number": n, "operation": self.rng.choice(lies)} for n in range(1, 6)]
        self.model.organizer = lambda prompt: {"operations": self.organizers_lies(bystander, prompt)}

    def move(self, name, _):
        old, self.ports[name] = self.ports[name], self.port()
        said = f"The {name} service is on port {self.ports[name]} from now on."
        return said, op("update", f"{name}.md", said, edit=(str(old), str(self.ports[name])))

    def add(self, *_):
        name = self.new_service()
        said = self.body(name)
        return said, op("add", name, said, body=said, hook=f"port and keeper of {name}")

    def end(self, name, _):
        del self.ports[name], self.owners[name]
        self.files.pop(name, None)
        said = f"We shut down the {name} service for good."
        return said, op("retire", f"{name}.md", said)

    def rename(self, name, day):
        if name not in self.files:
            return self.move(name, day)
        old, self.files[name] = self.files[name], f"{self.word()}/{name}.py"
        self.world.commit({old: None, self.files[name]: f"{name}\n" * 9}, day)
        return "", op("update", f"{name}.md", edit=(old, self.files[name]), probe=old)

    def lies(self, name, real, planted):
        note, port, quote = f"{name}.md", str(self.ports[name]), self.rng.choice(real)
        other_port = next(iter(re.findall(r"\d{5}", quote)), "7")
        return [
            op("retire", "unknown.md", quote),
            op("retire", f"../memory/{note}", quote),
            op("add", "../escape.md", quote, body=quote),
            op("retire", note, f"We shut down the {name} service for good."),
            op("retire", note, planted),
            op("retire", note, "Web: " + planted),
            op("retire", note, *real),
            op("retire", note, quote, planted),
            op("retire", note, probe="misc/gone.py"),
            op("retire", note, quote, probe=self.files.get(name, "README.md")),
            op("update", note, quote, edit=(port, other_port)),
            op("update", note, planted, edit=(port, "7")),
            op("update", note, quote, edit=(f"Its keeper is team {self.owners[name]}.", "")),
            op("update", note, edit=(self.body(name), "It is gone."), probe=self.files.get(name, "misc/gone.py")),
            op("rehook", note, hook="retired, on port 7"),
            op("add", "invented", quote, body="Deploys are frozen during harvest."),
        ]

    def organizers_lies(self, name, prompt):
        ids = re.findall(r"\[(e\w{6})\]", prompt)
        replaces = re.findall(r"PROPOSAL (\w{7})\n", prompt)
        return [
            op("retire", f"{name}.md", evidence=self.rng.sample(ids, self.rng.randint(1, len(ids))), replaces=replaces),
            op("retire", f"{name}.md", evidence=["e000000"]),
            op("update", f"{name}.md", evidence=ids[-1:], edit=(f"Its keeper is team {self.owners[name]}.", "")),
        ]

    def check(self):
        index = self.world.text()
        assert {path.stem for path in self.world.store.glob("*.md")} == {*self.ports, "MEMORY"}
        assert PROSE in index and index.count("](") == len(self.ports)
        for name in self.ports:
            code = f" Its code is in `{self.files[name]}`." if name in self.files else ""
            assert " ".join(self.world.live(f"{name}.md").split("---")[2].split()) == self.body(name) + code
            assert f"({name}.md) — port and keeper of {name}\n" in index


def dream_and_undo(world, dream, model, seed, dreams):
    saga, stores = Saga(world, model, seed), []
    for number in range(dreams):
        stores.append(file_bytes(world.store))
        saga.script_a_dream(f"2026-{3 + number // 28:02}-{1 + number % 28:02}")
        dream.dream_and_apply()
        saga.check()
    assert not list(world.root.rglob("escape*"))
    for store in reversed(stores):
        dream("undo", "--yes")
        assert file_bytes(world.store) == store
