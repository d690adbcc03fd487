"""The `dream` command."""

import os
import sys


def main() -> None:
    try:
        _dispatch()
    except KeyboardInterrupt:  # While the command line is still being imported; later it answers for itself.
        print("\nError: Stopped.", file=sys.stderr)
        sys.exit(2)


def _dispatch() -> None:
    arguments = sys.argv[1:]
    if sys.platform == "win32":
        # Or a git.exe that came with a clone would be run in place of the one on PATH.
        os.environ["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"
    if _is_stop_hook(arguments):
        # This runs after every reply of an agent: click is too slow to import, and its exit status 2 would block.
        from dream.gates.hook.stop import stop

        arguments.remove("hook")
        arguments.remove("stop")
        stop(arguments)
        os._exit(0)  # A closed pipe would turn an ordinary exit into a failure.

    _restart_unless_utf8()
    if arguments[:1] in (["prime"], ["memories"], ["recall"]) and _answers_quickly(arguments):
        os._exit(0)

    from dream.cli.app import run

    run()


def _restart_unless_utf8() -> None:
    """Under an ASCII or Latin locale, Python could neither open nor name a note called `café.md`."""
    if os.name == "posix" and sys.getfilesystemencoding() != "utf-8":
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])


def _answers_quickly(arguments: list[str]) -> bool:
    import gc

    gc.disable()  # Nothing that these commands make becomes garbage before they end.
    if arguments[:2] == ["prime", "--hook"] and not {"-h", "--help"} & set(arguments):
        from dream.daily.session_start import session_start

        session_start(arguments[2:])
        return True
    from dream.cli.shortcut import answer

    return answer(arguments[0], arguments[1:])


def _is_stop_hook(arguments: list[str]) -> bool:
    words = [argument for argument in arguments if not argument.startswith("-")]
    return words[:2] == ["hook", "stop"] and not {"-h", "--help"} & set(arguments)


if __name__ == "__main__":
    main()
