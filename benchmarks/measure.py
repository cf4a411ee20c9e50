"""What the benchmarks share: measuring a whole process or a call, and holding a figure against its limit."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Measured:
    """`peak_mb` is the resident memory of the largest single process."""

    seconds: float
    cpu_seconds: float
    peak_mb: float
    stdout: str

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.cpu_seconds:.2f} s of CPU, {self.peak_mb:,.0f} MB"


def product(*arguments: str | Path) -> list[str]:
    """The command that runs `collusion-edx` from this Python's environment."""
    return [str(Path(sys.executable).with_name("collusion-edx")), *map(str, arguments)]


def python(code: str, *arguments: str | Path) -> list[str]:
    """The command that runs `code` in a new process."""
    return [sys.executable, "-c", code, *map(str, arguments)]


def run(command: Sequence[str]) -> Measured:
    """Runs a command to its end, and stops the benchmark if it fails.

    A child's peak starts from its parent's size, so call this before loading anything large.
    """
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=stdout, stderr=stderr)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        stdout.seek(0)
        stderr.seek(0)
        if process.returncode:
            raise SystemExit(f"{command[0]} ended with {process.returncode}: {stderr.read()[-2000:]}")
        peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Measured(seconds, usage.ru_utime + usage.ru_stime, peak_bytes / 1e6, stdout.read())


def fastest_in_turn(commands: Sequence[Sequence[str]], repeats: int) -> list[Measured]:
    """Each command's fastest run. They take turns, so that a slow minute of the machine favours none."""
    rounds = [list(map(run, commands)) for _ in range(repeats)]
    return [min(runs, key=lambda measured: measured.seconds) for runs in zip(*rounds, strict=True)]


def best_of(repeats: int, call: Callable[[], object]) -> float:
    """The seconds that the fastest of several calls took."""
    return min(timeit.repeat(call, repeat=repeats, number=1))


def verdict(label: str, value: float, limit: float, unit: str = "x") -> bool:
    """Prints whether a figure stays within its limit."""
    holds = value <= limit
    print(f"{label}: {value:,.2f} {unit} (limit {limit:,g} {unit}) {'holds' if holds else 'MISSED'}", flush=True)
    return holds


def growth(label: str, small: float, large: float, power: int = 1) -> bool:
    """For ten times the learners. Work on all pairs has the `power` 2. Caches may add half as much again."""
    return verdict(f"{label:24} {small:6.2f} s {large:6.2f} s, growth", large / small, 1.5 * 10**power)
