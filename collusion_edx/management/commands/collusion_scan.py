"""`manage.py lms collusion_scan`."""

from __future__ import annotations

import json
import logging
import os
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, TextIO, cast

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import OperationalError

from collusion_edx import api, edxapp
from collusion_edx.analysis.published import DEFAULT, NAMES
from collusion_edx.conf import conf
from collusion_edx.errors import InputError
from collusion_edx.report.courses import ReportedCourse, Reviewed
from collusion_edx.report.progress import note, progress_bar
from collusion_edx.report.public_json import reported_summary, write_summaries
from collusion_edx.report.tables import csv_lines
from collusion_edx.report.terminal import print_courses
from collusion_edx.report.wording import status
from collusion_edx.settings.common import is_recording
from collusion_edx.storage.schedule import get_health, notice_platform_changes
from collusion_edx.storage.site.digest import send_digests

log = logging.getLogger(__name__)

WHOLE_SITE = ("changed", "sweep", "status", "export-learner")
OPERATOR = api.Actor("", "collusion_scan")  # How the access log names whoever runs this.


class Command(BaseCommand):
    help = (
        "Import tracking logs, answer tables or the LMS's own history, then scan, store and print. "
        "With no files, scan what is stored. Importing the same again changes nothing."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("files", nargs="*", type=Path, metavar="FILE", help="a log, a folder of logs or a table")
        parser.add_argument("--course", metavar="ID", help="only this course; also names a table's course")
        parser.add_argument("--method", choices=NAMES, default=DEFAULT, help="whose groups to print")
        parser.add_argument(
            "--json", action="store_true", help="print what `collusion-edx scan --json` does, or the status"
        )
        mode = parser.add_mutually_exclusive_group()
        mode.add_argument("--from-lms", action="store_true", help="first import the attempts in the LMS's database")
        mode.add_argument("--changed", action="store_true", help="for cron: do the beat's work, and print no names")
        mode.add_argument("--sweep", action="store_true", help="remove deleted courses and those past retention")
        mode.add_argument("--status", action="store_true", help="say whether recording and scans work; exit 1 if not")
        mode.add_argument("--purge", action="store_true", help="remove all that is stored of --course")
        mode.add_argument(
            "--export", nargs="?", const="-", metavar="OUT.csv", help="write a CSV row for each learner and case"
        )
        mode.add_argument("--export-learner", metavar="USERNAME", help="write all that is kept about them, as JSON")
        parser.add_argument("--output", default="-", metavar="OUT.json", help="with --export-learner: write to a file")
        parser.add_argument(
            "--force", action="store_true", help="with --purge: even if a case is referred or a reply is due"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        self.notes: list[str] = []
        self.refusals: list[str] = []
        self.stdout.ending = self.stderr.ending = ""  # What prints here ends its own lines.
        self.stderr.style_func = None
        self.out, self.err = cast(TextIO, self.stdout), cast(TextIO, self.stderr)
        course_id = options["course"]
        # An unset shell variable must not name every course's learners.
        if "" in (course_id, options["export"], options["export_learner"]):
            raise CommandError("--course, --export and --export-learner take no empty value.")
        mode = next((one for one in (*WHOLE_SITE, "purge", "export") if options[one.replace("-", "_")]), None)
        if options["output"] != "-" and mode != "export-learner":
            raise CommandError("--output goes only with --export-learner.")
        if mode and options["files"]:
            raise CommandError(f"Files cannot be combined with --{mode}.")
        if course_id and mode in WHOLE_SITE:
            raise CommandError(f"--{mode} covers every course, so it takes no --course.")
        try:
            self.run(mode, course_id, options)
        except InputError as error:
            raise CommandError(error) from error
        except OperationalError as error:
            raise CommandError(f"The database failed, as it does when its disk is full: {error}") from error
        if self.refusals:
            raise CommandError("\n".join(self.refusals))

    def run(self, mode: str | None, course_id: str | None, options: dict[str, Any]) -> None:
        match mode:
            case "purge":
                self.purge(course_id, options["force"])
            case "export":
                self.export(course_id, options["export"])
            case "export-learner":
                kept = api.export_learner(options["export_learner"], by=OPERATOR)
                text = json.dumps(kept, ensure_ascii=False, indent=1, default=lambda time: time.isoformat())
                self.write(text + "\n", options["output"])
            case "status":
                self.status(options["json"])
            case "sweep":
                self.sweep()
            case "changed":
                self.scan_changed()
            case _:
                course_id = course_id and edxapp.as_listed(course_id)
                self.scan(
                    self.bring_in(options["files"], course_id, options["from_lms"]), options["method"], options["json"]
                )

    def purge(self, course_id: str | None, force: bool) -> None:
        if not course_id:
            raise CommandError("--purge needs --course.")
        self.require_stored(course_id)
        api.purge_course(course_id, force=force)
        note(f"Removed {course_id}.", self.out)

    def export(self, course_id: str | None, target: str) -> None:
        if course_id:
            self.require_stored(course_id)
        rows = api.export_members(
            list(filter(conf.allows, [course_id] if course_id else api.course_ids())), by=OPERATOR
        )
        self.write("".join(csv_lines(rows)), target)

    def write(self, text: str, target: str) -> None:
        """To standard output, or to a file that only its owner can read."""
        if target == "-":
            self.out.write(text)
            return
        try:
            with open(target, "w", encoding="utf-8", newline="", opener=partial(os.open, mode=0o600)) as file:
                if Path(target).is_file():  # One that was there before may be open to others.
                    os.fchmod(file.fileno(), 0o600)
                file.write(text)
        except OSError as error:
            raise CommandError(f"{target}: {error.strerror}") from error

    def status(self, as_json: bool) -> None:
        health = get_health()
        last_event, last_beat = _iso(health.last_event), _iso(health.last_beat)
        overdue = [{"course": key, "since": _iso(since)} for key, since in health.overdue.items()]
        failed = [
            {"course": key, "failure": job.failure, "message": job.message, "retry_at": _iso(job.retry_at)}
            for key, job in health.failed.items()
        ]
        problems = [
            *(
                ["Submissions are not being recorded. `check` says why."]
                if conf.ENABLED and not is_recording(settings)
                else []
            ),
            *(["Neither beat nor cron has run lately."] if conf.ENABLED and health.beat_is_late else []),
            *(f"{one['course']}: a scan has been due since {one['since']}." for one in overdue),
            *(f"{one['course']}: the last scan failed ({one['failure']}). {one['message']}".strip() for one in failed),
        ]
        if as_json:
            report = {"ok": not problems, "enabled": conf.ENABLED, "last_event": last_event, "last_beat": last_beat}
            self.out.write(json.dumps(report | {"overdue": overdue, "failed": failed, "problems": problems}) + "\n")
        else:
            fine = "No scan is overdue, and none has failed." if conf.ENABLED else "The plugin is switched off."
            for line in (
                f"Last event: {last_event or 'never'}",
                f"Last beat: {last_beat or 'never'}",
                *(problems or [fine]),
            ):
                note(line, self.out)
        if problems:
            raise CommandError(f"Problems: {len(problems)}.")

    def sweep(self) -> None:
        for course_id in api.sweep():
            note(f"Removed {course_id}.", self.out)

    def scan_changed(self) -> None:
        self.sweep()
        notice_platform_changes()
        outcomes = api.run_changed()
        send_digests()
        for course_id, succeeded in outcomes.items():
            if succeeded:
                note(f"Scanned {course_id}.", self.out)
        if failed := [course_id for course_id, succeeded in outcomes.items() if not succeeded]:
            raise CommandError(f"Failed: {', '.join(failed)}. The log has the cause.")

    def bring_in(self, files: list[Path], course_id: str | None, from_lms: bool) -> list[str]:
        """Imports what was asked for, and returns the courses to scan."""
        if not files and not from_lms:
            if course_id:
                self.require_stored(course_id)
            elif not api.course_ids():
                self.note("Nothing is stored yet. Give log files, or --from-lms.")
            return [course_id] if course_id else list(filter(conf.allows, api.course_ids()))

        added = self.backfill(course_id) if from_lms else {}
        if files:
            with progress_bar(self.err) as bar:
                imported = api.import_files(files, course_id=course_id, progress=bar.bytes_read)
            self.note(*imported.notes)
            added |= {one: count + added.get(one, 0) for one, count in imported.added.items()}
        for one, count in added.items():
            self.note(f"{one}: {count:,} new {'entry' if count == 1 else 'entries'}.")
        return sorted(added)

    def scan(self, course_ids: list[str], method: str, as_json: bool) -> None:
        courses = []
        for course_id in course_ids:
            try:
                if len(course_ids) > 1 and not api.get_settings(course_id).enabled:
                    self.note(f"{course_id} is switched off in its settings.")
                else:
                    courses.append(self.scan_course(course_id, method))
            except Exception as error:
                courses.append(ReportedCourse(course_id, 0, refusal=self.refuse(course_id, error)))
        if as_json:
            write_summaries(list(map(reported_summary, courses)), self.notes, self.out)
        else:
            print_courses(courses, self.out)

    def scan_course(self, course_id: str, method: str) -> ReportedCourse:
        with progress_bar(self.err) as bar:
            result = api.scan_course(course_id, progress=bar.stage, wait=True)
            if method == DEFAULT:
                review = {
                    view.rank: Reviewed(view.number, "Decided" if view.decided else status(view.status), view.awaiting)
                    for view in api.get_course(course_id).cases
                    if view.rank is not None
                }
                return ReportedCourse(course_id, result.learners, result, review=review)
            return ReportedCourse(
                course_id, result.learners, method=api.run_method(course_id, method, progress=bar.stage)
            )

    def backfill(self, course_id: str | None) -> dict[str, int]:
        if not edxapp.available():
            raise CommandError("--from-lms works only inside an LMS.")
        if course_id and not edxapp.course_exists(course_id):
            raise CommandError(f"The LMS has no course {course_id}.")
        added = {}
        for one in [course_id] if course_id else filter(conf.allows, edxapp.course_ids()):
            try:
                added[one] = api.backfill_course(one)
            except Exception as error:
                self.refuse(one, error)
        return added

    def refuse(self, course_id: str, error: Exception) -> str:
        """One course's failure does not hold up the others."""
        if isinstance(error, InputError):
            self.refusals.append(str(error))
        else:
            log.exception("The work on %s failed.", course_id)
            self.refusals.append(f"{course_id} failed with {type(error).__name__}. The log has the cause.")
        return self.refusals[-1]

    def require_stored(self, course_id: str) -> None:
        if course_id not in api.course_ids():
            raise CommandError(f"Nothing is stored of {course_id}.")

    def note(self, *lines: str) -> None:
        self.notes.extend(lines)
        for line in lines:
            note(line, self.err)


def _iso(time: datetime | None) -> str | None:
    return time.isoformat(timespec="seconds") if time else None
