"""Real servers and Celery processes, private to one run: each lives in its folder and listens on a socket there."""

import getpass
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import django
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.settings import FAKE_LMS, FOLDER, HIGH_MEM_QUEUE

ROOT = Path(__file__).parent.parent
# A commit still outlives a killed server, though not a power cut.
UNSYNCED = ("--innodb-flush-log-at-trx-commit=2", "--innodb-doublewrite=OFF", "--innodb-file-per-table=OFF")
PATIENCE = 240  # Seconds. Only a failing test waits this long.


def wait_for(condition, what):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(0.02)
    return value


def queries_of(call):
    with CaptureQueriesContext(connection) as queries:
        call()
    return len(queries)


def run_python(code, **env):
    """Runs `code` in a new process, and returns what it printed."""
    done = subprocess.run([sys.executable, "-c", code], env=python_env(**env), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def python_env(**extra):
    """The environment in which a child process is part of the same LMS as this one."""
    path = os.pathsep.join([str(ROOT), str(FAKE_LMS)])
    return {**os.environ, "DJANGO_SETTINGS_MODULE": "tests.settings", "PYTHONPATH": path, **extra}


class Process:
    """A command in a process group of its own, so that a signal reaches its children too."""

    numbers = count()

    def __init__(self, *command, env=None):
        self.command, self.env = command, env
        self.log = FOLDER / f"process-{next(self.numbers)}.log"
        self.popen = None

    def start(self):
        if not self.running:
            with self.log.open("ab") as log:
                self.popen = subprocess.Popen(
                    self.command, env=self.env, cwd=FOLDER, stdout=log, stderr=log, start_new_session=True
                )
        return self

    @property
    def running(self):
        return self.popen is not None and self.popen.poll() is None

    @property
    def output(self):
        return self.log.read_text(errors="replace")

    def wait(self):
        return self.popen.wait(PATIENCE)

    def wait_until(self, condition, what):
        """Fails at once, with the output, if the process ends first."""
        wait_for(lambda: condition() or not self.running, what)
        assert condition(), self.output

    def kill(self):
        if self.running:
            os.killpg(self.popen.pid, signal.SIGKILL)
            self.wait()


class Server(Process):
    socket_path: Path

    def start(self):
        super().start()
        self.wait_until(self.answers, self.command[0])
        return self

    def answers(self):
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(self.socket_path)) == 0


def program(name):
    found = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    assert found, f"{name} is not on the PATH."
    return found


class Redis(Server):
    """Keeps nothing on disk, so a restart loses every queued task."""

    socket_path = FOLDER / "redis.sock"

    def __init__(self):
        super().__init__(program("redis-server"), "--port", "0", "--unixsocket", str(self.socket_path), "--save", "")


class MySQL(Server):
    """MySQL or MariaDB, with Tutor's character set and collation."""

    socket_path = FOLDER / "mysql.sock"

    def __init__(self, durable=False):
        server = program("mysqld")
        files = ["--no-defaults", f"--datadir={FOLDER / 'mysql'}", f"--user={getpass.getuser()}"]
        if b"MariaDB" in subprocess.check_output([server, "--version"]):
            install = [program("mariadb-install-db"), *files, "--auth-root-authentication-method=normal"]
        else:
            install = [server, *files, "--initialize-insecure"]
        subprocess.run(install, check=True, capture_output=True)
        super().__init__(
            server,
            *files,
            f"--socket={self.socket_path}",
            f"--pid-file={FOLDER / 'mysql.pid'}",
            "--skip-networking",
            "--skip-log-bin",
            "--loose-mysqlx=OFF",
            "--performance-schema=OFF",
            *(() if durable else UNSYNCED),
            "--character-set-server=utf8mb4",
            "--collation-server=utf8mb4_unicode_ci",
            "--max-allowed-packet=64M",
        )


class Pause:
    """Given to a process of the cluster, holds it before its `number`th SQL statement that has `matching` in it."""

    def __init__(self, number=1, matching="collusion_edx_"):
        self.marker = FOLDER / f"paused-{next(Process.numbers)}"
        self.arguments = number, matching, str(self.marker)

    def wait(self, process):
        process.wait_until(self.marker.exists, "the pause")

    def resume(self):
        self.marker.unlink()


class Cluster:
    """Starts the LMS's background processes. Keywords are `pause` and the plugin's settings, without their prefix."""

    def __init__(self):
        self.processes = []

    def _start(self, *arguments, pause=None, **plugin_settings):
        held = repr(pause and pause.arguments)
        env = python_env(TEST_WORKERS="1", TEST_PAUSE=held, TEST_PLUGIN_SETTINGS=repr(plugin_settings))
        self.processes.append(Process(sys.executable, "-m", *arguments, env=env).start())
        return self.processes[-1]

    def _celery(self, *arguments, until, **plugin_settings):
        process = self._start("celery", "--app=lms.celery", *arguments, "--loglevel=info", **plugin_settings)
        process.wait_until(lambda: until in process.output, f"Celery's {arguments[0]}")
        return process

    def worker(self, **plugin_settings):
        """Consumes the queues that Tutor's worker does, and no other."""
        return self._celery(
            "worker",
            f"--queues=edx.lms.core.default,edx.lms.core.high,{HIGH_MEM_QUEUE}",
            f"--hostname=worker{len(self.processes)}@localhost",
            "--concurrency=1",
            "--without-gossip",
            "--without-mingle",
            until=" ready.",
            **plugin_settings,
        )

    def beat(self, scheduler="collusion_edx.beat:OwnScheduler", **plugin_settings):
        """The Tutor plugin's by default. It sends every half second."""
        plugin_settings.setdefault("SCAN_MINUTES", 0.5 / 60)
        return self._celery("beat", f"--scheduler={scheduler}", until="beat: Starting", **plugin_settings)

    def manage(self, *arguments, **plugin_settings):
        return self._start("django", *map(str, arguments), **plugin_settings)

    def close(self):
        for process in self.processes:
            process.kill()


@contextmanager
def migrated_mysql():
    """For benchmarks, which set TEST_DATABASE=mysql before they import this module."""
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    server = MySQL(durable=True).start()
    try:
        django.setup()
        connection.creation.create_test_db(verbosity=0, serialize=False)
        yield server
    finally:
        server.kill()
