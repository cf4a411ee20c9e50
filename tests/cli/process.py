"""Runs the installed command as a process of its own."""

import os
import pty
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

COMMAND = str(Path(sys.executable).with_name("collusion-edx"))


def start(*arguments, env=(), stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options):
    """A user's shell has none of the test run's Django settings, and leaves output buffered."""
    ours = ("DJANGO_SETTINGS_MODULE", "PYTHONUNBUFFERED")
    inherited = {name: value for name, value in os.environ.items() if name not in ours}
    command = [COMMAND, *map(str, arguments)]
    return subprocess.Popen(command, stdout=stdout, stderr=stderr, text=True, env=inherited | dict(env), **options)


def on_a_terminal(*arguments):
    """Everything that the command sends to a terminal of 80 columns."""
    screen, terminal = pty.openpty()
    sent = b""
    with start(*arguments, env={"TERM": "xterm", "COLUMNS": "80"}, stdout=terminal, stderr=terminal):
        os.close(terminal)
        with suppress(OSError):  # How Linux reports that the other end has closed.
            while chunk := os.read(screen, 65536):
                sent += chunk
    os.close(screen)
    return sent.decode()
