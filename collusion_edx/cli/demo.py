"""`collusion-edx demo`."""

from __future__ import annotations

import secrets
import signal
import sys
import tempfile
from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from collusion_edx.demo.server import HOST, listen, start_site
from collusion_edx.demo.simulator import sample_course
from collusion_edx.demo.writers import write_log
from collusion_edx.errors import InputError
from collusion_edx.report import wording
from collusion_edx.report.terminal import note, progress_bar


def run(args: Namespace) -> int:
    # Being told to stop, or losing the terminal, must remove the database just as Ctrl-C does.
    for name in {"SIGTERM", "SIGHUP"} & signal.Signals.__members__.keys():
        if signal.getsignal(signal.Signals[name]) is signal.SIG_DFL:
            signal.signal(signal.Signals[name], signal.default_int_handler)

    secret = secrets.token_urlsafe(16) if args.files else ""
    # Only its owner can enter a temporary folder.
    with listen(args.port) as server, tempfile.TemporaryDirectory(prefix="collusion-edx-demo-") as folder:
        server.set_app(start_site(Path(folder), secret))
        _load(args.files or [_write_sample(Path(folder))], args.course)
        address = f"http://{HOST}:{server.server_port}/{secret}{'/' if secret else ''}"
        private = "Keep this address to yourself: it is the only key. " if secret else ""
        with suppress(KeyboardInterrupt):
            print(f"Open {address}")
            print(f"{private}Ctrl-C stops the demo and erases its data, decisions included.", flush=True)
            server.serve_forever()
    return 0


def _write_sample(folder: Path) -> Path:
    note("Simulating a course. Its learners are invented.", sys.stderr)
    log = folder / "tracking.log"
    write_log(sample_course(), log)
    return log


def _load(files: list[Path], only: str | None) -> None:
    from collusion_edx import api  # Its models need Django to be set up.

    with progress_bar(sys.stderr) as bar:
        imported = api.import_files(files, course_id=only, progress=bar.bytes_read)
    for line in imported.notes:
        note(line, sys.stderr)
    if not imported.added:
        raise InputError("The files hold no submissions.")
    for course_id in imported.added:
        try:
            with progress_bar(sys.stderr) as bar:
                outcome = wording.headline(api.scan_course(course_id, progress=bar.stage).verdict)
        except InputError as error:
            outcome = str(error)
        note(f"{course_id}: {outcome}", sys.stderr)
