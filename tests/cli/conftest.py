from dataclasses import dataclass

import pytest

from collusion_edx.cli import main
from collusion_edx.demo.simulator import Plant, simulate
from collusion_edx.demo.writers import write_log, write_table


@dataclass
class Ran:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Runs the command in this process."""

    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return Ran(status, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def simulated():
    return simulate(learners=40, groups=[Plant(3, share=1), Plant(2, share=1)], seed=1)


@pytest.fixture(scope="session")
def table(simulated, tmp_path_factory):
    path = tmp_path_factory.mktemp("cli") / "answers.csv"
    write_table(simulated, path)
    return path


@pytest.fixture(scope="session")
def log(simulated, tmp_path_factory):
    path = tmp_path_factory.mktemp("cli") / "tracking.log"
    write_log(simulated, path)
    return path
