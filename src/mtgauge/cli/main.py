"""The entry point: finds the command, and turns errors into messages and exit codes."""

import errno
import gc
import os
import signal
import sys
from collections.abc import Sequence
from itertools import pairwise
from typing import NoReturn

from cyclopts import App, CycloptsError, Parameter

from mtgauge.core.cores import collect_garbage_rarely
from mtgauge.core.errors import MtgaugeError, as_flag, spelling_for_process
from mtgauge.core.files import WRITE_FAULTS, naming_faults

COMMANDS = {
    "score": "Score each segment, with or without a reference.",
    "check": "Check an app's translations, in its own files.",
    "correlate": "Measure how well metrics agree with human scores.",
    "compare": "Compare systems, with intervals and significance tests.",
    "translate": "Translate with an LLM or another engine, and route by quality.",
    "rerank": "Choose the best of each source's candidate translations.",
    "sample": "Draw segments at random, for people to judge.",
    "calibrate": "Find the score above which segments are safe to accept.",
    "triage": "Accept the safe segments, and mark the rest for review.",
    "fix": "Put a reviewer's edits back, or have an engine repair what needs review.",
    "train": "Adapt a model to your own human scores.",
    "serve": "Offer scoring and triage over HTTP.",
}


def _version() -> str:
    from importlib.metadata import version

    return version("mtgauge")


def _default(value: object) -> str | None:
    """The help shows a number or a word, and says nothing of a switch or an empty list."""
    return str(value) if type(value) in (int, float, str) else None


def application() -> App:
    """Make the application. A command's module loads only when that command is run."""
    app = App(
        name="mtgauge",
        help="How good is a machine translation?",
        version=_version,
        help_format="plaintext",
        default_parameter=Parameter(negative_iterable=(), negative_none=(), show_default=_default),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    for index, (name, summary) in enumerate(COMMANDS.items()):
        app.command(f"mtgauge.cli.{name}:{name}", name=name, help=summary, sort_key=index)
    return app


def run(arguments: Sequence[str]) -> int:
    """Run a command, and return its exit status.

    That is 0 if all is done, 1 if some segments failed and the rest is written, and 2 if nothing is
    written.
    """
    try:
        app = application()
        with spelling_for_process(as_flag):
            status = app(_repeat_flags(app, arguments), exit_on_error=False, print_error=False)
        with naming_faults("standard output"):
            sys.stdout.flush()
    except BrokenPipeError:  # The reader has had enough, as `head` does.
        return 141
    except (MtgaugeError, CycloptsError, OSError) as error:
        from mtgauge.core.errors import printable

        print(f"mtgauge: {printable(_message(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("mtgauge: Stopped. Run the same command to go on.", file=sys.stderr)
        return 130
    return status or 0


def _repeat_flags(app: App, arguments: Sequence[str]) -> list[str]:
    """Turn `--skip-check a b` into `--skip-check a --skip-check b`, for any option that is a list.

    A word that names an existing file or folder ends the list, since it is the command's input.
    """

    def is_list(flag: str) -> bool:
        options = app[arguments[0]].assemble_argument_collection()
        return any(flag in one.names and one.token_count()[1] for one in options)

    if not arguments or arguments[0] not in COMMANDS:
        return list(arguments)
    words, flag = [arguments[0]], ""
    for previous, word in pairwise(arguments):
        if word.startswith("-"):
            flag = word if word.startswith("--") else ""
        elif flag and previous != flag:
            if os.path.lexists(word) or not is_list(flag):
                flag = ""
            else:
                words.append(flag)
        words.append(word)
    return words


def _message(error: Exception) -> str:
    if not isinstance(error, OSError) or error.filename is None:
        return str(error)
    if error.errno == errno.EBADF:
        return f"Cannot write {error.filename}: it is closed. Name a file with -o."
    if error.errno in WRITE_FAULTS:
        return f"Cannot write {error.filename}: {error.strerror}. Make room, and run again."
    return f"{error.filename}: {error.strerror}."


def _fill_closed_streams() -> None:
    """Stand in for each standard stream that the caller closed, or the next file to be opened
    would take its number. Input is then empty, messages are dropped, and writing data fails."""
    for name, mode, access in (
        ("stdin", "r", os.O_RDONLY),
        ("stdout", "w", os.O_RDONLY),
        ("stderr", "w", os.O_WRONLY),
    ):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, access), mode))


def main() -> NoReturn:
    _fill_closed_streams()
    sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that drafts are cleared away.
    if sys.argv[1:2] not in (["serve"], ["train"]):  # Their cycles may hold uploads or tensors.
        collect_garbage_rarely()
    status = run(sys.argv[1:])
    gc.freeze()  # Python would search all objects for cycles, several times, as it exits.
    try:
        sys.stdout.flush()
    except OSError:  # It has been reported, and Python would try again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(status)
