"""What the model stages share: the run, the store as briefed, the back end, and the owner's consent."""

from functools import cached_property

from dream.analyze.alike import alike_pairs
from dream.analyze.briefing import Briefing
from dream.analyze.cache import AnswerCache
from dream.analyze.caller import Caller
from dream.analyze.choice import ModelChoice, with_backend
from dream.analyze.estimate import Estimate
from dream.analyze.meter import Meter
from dream.analyze.prompts import Prompts
from dream.analyze.room import Room
from dream.base.console import Console
from dream.base.errors import AwaitingAnswers, DreamError
from dream.base.text import count
from dream.models.protocol import Backend
from dream.proof.context import Context
from dream.workspace.run import Run
from dream.workspace.workspace import Workspace


class Session:
    def __init__(self, workspace: Workspace, run: Run, choice: ModelChoice, console: Console) -> None:
        self.workspace, self.run, self.console = workspace, run, console
        settings = workspace.settings
        self.choice = choice = with_backend(choice, settings, run, console)
        self.prompts = Prompts(workspace.project.root)
        meter = Meter(run, settings.prices, settings.max_cost if choice.max_cost is None else choice.max_cost)
        self.analyzer, self.organizer = (
            self._caller(backend, meter) for backend in choice.backends(settings, run.folder)
        )
        self.jobs = choice.jobs or settings.jobs or self.analyzer.backend.traits.jobs
        self._has_consent = False

    @cached_property
    def context(self) -> Context:
        return Context.of(self.workspace, self.run)

    @cached_property
    def briefing(self) -> Briefing:
        return Briefing(
            self.context, self.prompts, Room.of(self.analyzer.backend.traits, self.organizer.backend.traits)
        )

    @cached_property
    def alike(self) -> list[tuple[str, str]]:
        try:
            return alike_pairs(self.context.store, self.workspace.state)
        except DreamError as error:
            self.console.say(f"{error} Going on without it. {error.hint}")
            return []

    def new_estimate(self) -> Estimate:
        traits = self.analyzer.backend.traits
        return Estimate(
            traits.name, traits.destination, traits.is_paid, traits.uses_allowance, cap_usd=self.analyzer.meter.cap
        )

    def require_consent(self, estimate: Estimate) -> None:
        """Say what goes where at what cost, and ask. One yes covers the rest of the command."""
        if self._has_consent or not estimate.calls:
            return
        if own := self.prompts.overridden:
            self.console.say(f"This project's own prompts are used: {', '.join(own)}.")
        self.console.say("\n".join(estimate.lines()))
        if estimate.destination:
            self.console.require_yes(f"Send it? The text is in {self.run.folder / 'corpus'}.")
        self._has_consent = True

    def awaiting(self, waiting: dict[str, str]) -> AwaitingAnswers:
        """`waiting` maps each request's id to what is wrong with its answer, if it has one."""
        folder = self.run.folder / "requests"
        lines = [
            f"  {folder / name}.md" + (f"\n    Its answer was refused: {why}." if why else "")
            for name, why in sorted(waiting.items())
        ]
        return AwaitingAnswers(
            "\n".join([f"Waiting for {count(len(waiting), 'answer')}:", *lines]),
            "Give each request to a fresh agent. It says what to do, and where under answers/ to write its JSON.\n"
            f"Then go on with `dream run --backend agent --out {self.run.argument}`.",
        )

    def _caller(self, backend: Backend, meter: Meter) -> Caller:
        asker = " ".join(
            (backend.traits.name, backend.traits.model, self.workspace.settings.effort, self.prompts.digest)
        )
        cache = AnswerCache(self.workspace.state.answers_folder, asker, self.choice.no_cache)
        return Caller(backend, meter, cache, self.run, lambda answer: self.context.scrubbed(answer))
