"""The entry point of the `dream` command. It sends a hook straight to its handler, and all else to click."""

import gc
import os
import sys


def main() -> None:
    try:
        _dispatch()
    except KeyboardInterrupt:  # While the command line is still being imported; later it answers for itself.
        print("\nError: Stopped.", file=sys.stderr)
        sys.exit(2)
    finally:
        gc.freeze()  # Otherwise Python searches everything for cycles once more as it exits.


def _dispatch() -> None:
    arguments = sys.argv[1:]
    gc.set_threshold(50_000)  # By default, two fifths of a large replay go to looking for cycles.
    if sys.platform == "win32":
        # Or a git.exe that came with a clone would be run in place of the one on PATH.
        os.environ["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"
    if _is_stop_hook(arguments):
        # This runs after every reply of an agent: click is too slow to import, and its exit status 2 would block.
        from dream.hooks.stop import stop

        arguments.remove("hook")
        arguments.remove("stop")
        stop(arguments)
        os._exit(0)  # A closed pipe would turn an ordinary exit into a failure.

    _restart_unless_utf8()
    if arguments[:2] == ["prime", "--hook"] and not _asks_for_help(arguments):
        # A hook must exit 0 whatever its arguments, so this one too goes around click.
        from dream.hooks.session_start import session_start

        session_start(arguments[2:])
        os._exit(0)

    from dream.cli.app import run

    run()


def _restart_unless_utf8() -> None:
    """Restart Python in UTF-8 mode, since under an ASCII or Latin locale it cannot open a note called `café.md`."""
    if os.name == "posix" and sys.getfilesystemencoding() != "utf-8":
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])


def _is_stop_hook(arguments: list[str]) -> bool:
    words = [argument for argument in arguments if not argument.startswith("-")]
    return words[:2] == ["hook", "stop"] and not _asks_for_help(arguments)


def _asks_for_help(arguments: list[str]) -> bool:
    return "-h" in arguments or "--help" in arguments


if __name__ == "__main__":
    main()
