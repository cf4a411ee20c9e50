"""The folder in which `serve` keeps its database."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from collusion_edx.errors import InputError

DATABASE, LOCK = "db.sqlite3", "serve.lock"
MIGRATIONS = Path(__file__).parent.parent / "migrations"


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Makes the folder private, checks its database, and keeps a second server out until the block ends."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. --data takes a folder.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    # A lock of SQLite's works on every system, and ends with the process.
    with closing(sqlite3.connect(_private(folder / LOCK), timeout=0)) as lock:
        try:
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            raise InputError(f"Another collusion-edx serve is using {folder}.") from error
        if (folder / DATABASE).exists():
            _check(folder / DATABASE)
        _private(folder / DATABASE)
        # One that holds other things too may be shared on purpose.
        if all(path.name.startswith((DATABASE, LOCK)) for path in folder.iterdir()):
            folder.chmod(0o700)
        yield


def _private(file: Path) -> Path:
    """SQLite gives its journal the same mode."""
    file.touch(mode=0o600)
    file.chmod(0o600)
    return file


def _check(file: Path) -> None:
    """Migrating must not touch another program's database, or one that a later release has written."""
    try:
        with closing(sqlite3.connect(file)) as database:
            tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
            ours = "SELECT name FROM django_migrations WHERE app = 'collusion_edx'"
            applied = {name for (name,) in database.execute(ours)} if "django_migrations" in tables else set()
    except sqlite3.DatabaseError as error:
        raise InputError(f"{file} cannot be opened: {error}.") from error
    if not applied and not all(name.startswith(("auth_", "django_", "sqlite_")) for name in tables):
        raise InputError(f"{file} belongs to another program. Choose another folder.")
    if applied - {path.stem for path in MIGRATIONS.iterdir()}:
        raise InputError(f"{file} was written by a later version of collusion-edx.")
