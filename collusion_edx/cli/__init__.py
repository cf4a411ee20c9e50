"""The `collusion-edx` command. Each subcommand imports its own libraries, so that the others start fast."""

import io
import os
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence

from collusion_edx.errors import InputError

# What a shell reports for a program that SIGINT or SIGPIPE ended.
_INTERRUPTED = 130
_PIPE_CLOSED = 141


def main(argv: Sequence[str] | None = None) -> int:
    """Returns the exit status."""
    # Python has None for a stream that the shell closed.
    sys.stderr = sys.stderr or io.StringIO()
    if sys.stdout is None:
        return _fail("Standard output is closed. To discard it, send it to /dev/null.")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        from .arguments import parse

        args = parse(argv)
        status = _command(args.command)(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        _drop_output()
        return _PIPE_CLOSED
    except InputError as error:
        return _fail(str(error))
    except OSError as error:
        _drop_output()
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error))
    except MemoryError:
        return _fail("There is not enough memory. Give fewer files, or one course with --course.")
    return status


def _command(name: str) -> Callable[[Namespace], int]:
    match name:
        case "scan":
            from .scan import scan as run
        case "extract":
            from .scan import extract as run
        case "compare":
            from .compare import run
        case "serve":
            from .serve import run_serve as run
        case _:
            from .serve import run_demo as run
    return run


def _drop_output() -> None:
    """Python flushes standard output on exit, and would report the same failure again."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _fail(message: str) -> int:
    from collusion_edx.report.progress import note

    note(f"collusion-edx: {message}", sys.stderr)
    return 1
