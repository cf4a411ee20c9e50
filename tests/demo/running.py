"""The demo as a process of its own."""

import re
from contextlib import contextmanager

from tests.cli.process import start


@contextmanager
def demo_process(*arguments, env=()):
    """Yields the process and its address, once it serves."""
    with start("demo", "--port", 0, *arguments, env=env) as process:
        try:
            address = re.search(r"http://\S+", process.stdout.readline())
            assert address, process.stderr.read()
            yield process, address[0]
        finally:
            process.terminate()


@contextmanager
def running_demo(*files):
    """Yields the address, and fails afterwards if the server met a fault."""
    with demo_process(*files) as (process, address):
        yield address
        process.terminate()
        assert "Traceback" not in (errors := process.communicate()[1]), errors
