"""`collusion-edx serve`, and `demo`, which is the same in a temporary folder."""

import signal
import sys
import tempfile
from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from django.core.servers.basehttp import ThreadedWSGIServer
from django.db import OperationalError

from collusion_edx.demo.folder import DATABASE, claimed
from collusion_edx.demo.server import HOST, listen, start_site
from collusion_edx.errors import InputError
from collusion_edx.report.headline import headline
from collusion_edx.report.progress import note, progress_bar


def run_serve(args: Namespace) -> int:
    stop_on_signals()
    if not (args.files or (args.data / DATABASE).exists()):
        raise InputError(f"{args.data} holds no database yet. Give the files to start it with.")
    with claimed(args.data), listen(args.port) as server:
        serve(server, args.data, args.files, args.course, private=True, lasting=True)
    return 0


def stop_on_signals() -> None:
    """Being told to stop, or losing the terminal, must clean up just as Ctrl-C does."""
    for name in {"SIGTERM", "SIGHUP"} & signal.Signals.__members__.keys():
        if signal.getsignal(signal.Signals[name]) is signal.SIG_DFL:
            signal.signal(signal.Signals[name], signal.default_int_handler)


def serve(
    server: ThreadedWSGIServer, folder: Path, files: Sequence[Path], only: str | None, *, private: bool, lasting: bool
) -> None:
    """Imports the files, scans what changed, and serves until Ctrl-C."""
    try:
        site, root = start_site(folder / DATABASE, private=private, lasting=lasting)
        server.set_app(site)
        if files:
            _import(files, only, disposable=not lasting)
        _catch_up()
    except OperationalError as error:
        raise InputError(
            f"Cannot write to {folder / DATABASE}: {error}. If the disk is full, make room and run this command again."
        ) from error
    secret = "Keep this address to yourself: it is the only key. " if private else ""
    stop = (
        f"the server. Everything stays in {folder}." if lasting else "the demo and erases its data, decisions included."
    )
    with suppress(KeyboardInterrupt):
        print(f"Open http://{HOST}:{server.server_port}{root}")
        print(f"{secret}Ctrl-C stops {stop}", flush=True)
        server.serve_forever()


def _import(files: Sequence[Path], only: str | None, *, disposable: bool) -> None:
    from collusion_edx import api  # Its models need Django to be set up.

    earlier = api.course_ids()
    with progress_bar(sys.stderr) as bar:
        imported = api.import_files(files, course_id=only, progress=bar.bytes_read, disposable=disposable)
    for line in imported.notes:
        note(line, sys.stderr)
    if not imported.added:
        raise InputError("The files hold no submissions.")
    for course_id, added in imported.added.items():
        if earlier and course_id not in earlier:
            note(f"{course_id} is a new course, beside {', '.join(earlier)}.", sys.stderr)
        elif not added:
            note(f"{course_id}: the files add nothing new.", sys.stderr)


def _catch_up() -> None:
    from collusion_edx import api
    from collusion_edx.storage import jobs, running, schedule

    jobs.note_dead_workers(all_dead=True)
    for course_id in filter(schedule.has_unscanned_changes, api.course_ids()):
        try:
            with progress_bar(sys.stderr) as bar:
                said = headline(api.scan_course(course_id, progress=bar.stage)).words
        except InputError as error:
            said = str(error)
        note(f"{course_id}: {said}", sys.stderr)
    running.queue_changed()  # What was still waiting when the last server stopped.


def run_demo(args: Namespace) -> int:
    stop_on_signals()
    # Only its owner can enter a temporary folder.
    with listen(args.port) as server, tempfile.TemporaryDirectory(prefix="collusion-edx-demo-") as folder:
        files = args.files or [_write_sample(Path(folder))]
        serve(server, Path(folder), files, args.course, private=bool(args.files), lasting=False)
    return 0


def _write_sample(folder: Path) -> Path:
    from collusion_edx.demo.simulator import sample_course
    from collusion_edx.demo.writers import write_log

    note("Simulating a course. Its learners are invented.", sys.stderr)
    log = folder / "tracking.log"
    write_log(sample_course(), log)
    return log
