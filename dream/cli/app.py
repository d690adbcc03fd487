"""This is the command group, and the one place where a failure becomes a message and an exit status."""

import io
import sys
from collections import UserDict
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any, NoReturn

import click

from dream import __version__
from dream.cli.terminal import flush_questions, give_up_on_output, show
from dream.util.errors import DreamError
from dream.util.system import is_closed_pipe, prepare_streams

_KNOWN_AS = {"search": "memories", "list": "memories", "add": "remember", "delete": "forget", "help": "--help"}
# The sections of the help. Each command is named as `module.function`, in this package.
_SECTIONS = {
    "Dream": ("dreaming.run", "dreaming.demo", "housekeeping.status", "housekeeping.clean"),
    "Decide": ("deciding.review", "deciding.apply", "deciding.undo", "deciding.why", "deciding.write_off"),
    "The store by day": (
        "daily.remember",
        "daily.memories",
        "daily.recall",
        "daily.forget",
        "daily.prime",
        "daily.mcp",
    ),
    "Look back": ("dreaming.ask", "deciding.promote", "housekeeping.semantic"),
    "Check": ("checks.check_index", "checks.check_facts", "checks.verify"),
    "Be reminded": ("reminders.due", "reminders.hook"),
    "One stage at a time": ("dreaming.export", "dreaming.analyze", "dreaming.organize"),
}


class _LazyCommands(UserDict[str, Any]):
    """This mapping imports a command's module only when the command is looked up, so that dream starts quickly."""

    def __getitem__(self, name: str) -> Any:
        module, function = self.data[name].split(".")
        return getattr(import_module(f"dream.cli.{module}"), function)


def _command_name(location: str) -> str:
    return location.partition(".")[2].replace("_", "-")


class _Group(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _help_may_go_unread():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> object:
        with _help_may_go_unread():
            return super().invoke(ctx)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _KNOWN_AS and not ctx.resilient_parsing:
            ctx.fail(f"No such command {cmd_name!r}. Did you mean {_KNOWN_AS[cmd_name]!r}?")
        return super().get_command(ctx, cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, locations in _SECTIONS.items():
            names = map(_command_name, locations)
            with formatter.section(title):
                formatter.write_dl([(f"{name:<11}", self.commands[name].get_short_help_str(70)) for name in names])


@contextmanager
def _help_may_go_unread() -> Iterator[None]:
    """Exit 0 if click prints help into a closed pipe. It would exit 1, which here means that a gate found faults."""
    try:
        yield
    except OSError as error:
        if not is_closed_pipe(error):
            raise
        give_up_on_output(error)
        raise click.exceptions.Exit from None


@click.group(
    "dream",
    cls=_Group,
    commands=_LazyCommands(
        {_command_name(location): location for section in _SECTIONS.values() for location in section}
    ),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="dream")
def cli() -> None:
    """Correct a coding agent's memory store with hindsight, and prove each change.

    Exit status: 0 fine, 1 a check found faults, 2 refused or failed, 3 waiting for answers.
    """


def run() -> None:
    prepare_streams()
    try:
        sys.exit(cli.main(prog_name="dream", standalone_mode=False) or 0)
    except click.ClickException as error:
        usage = io.StringIO()
        error.show(usage)
        show(usage.getvalue().rstrip(), err=True)
        sys.exit(2)
    except DreamError as error:
        _fail(str(error), error.hint, error.exit_code, error.prefix)
    except (click.Abort, KeyboardInterrupt):
        _fail("Stopped.", "Nothing is half written. Run the command again to go on.", prefix="")
    except OSError as error:
        where = f" {error.filename}" if error.filename else " a file"
        _fail(
            f"Cannot use{where}: {error.strerror or error}.",
            "Check the path, its permissions and the free space.",
        )
    except Exception as error:
        _fail(f"This is a bug in dream: {error!r}.", _log_crash())
    finally:
        flush_questions()


def _fail(message: str, hint: str, exit_code: int = 2, prefix: str = DreamError.prefix) -> NoReturn:
    show(prefix + message, err=True)
    if hint:
        show(hint, err=True)
    sys.exit(exit_code)


def _log_crash() -> str:
    import traceback

    from dream.util.files import write_private
    from dream.util.paths import state_home

    path = state_home() / "crash.log"
    try:
        write_private(path, f"dream {__version__}, Python {sys.version}\n{traceback.format_exc()}")
    except OSError:
        return "Please report it."
    return f"Please report it, with the details in {path}."
