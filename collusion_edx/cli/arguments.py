"""The command line's grammar and help."""

import sys
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable, Sequence
from datetime import time
from functools import partial
from pathlib import Path
from typing import NoReturn

from collusion_edx.analysis.engagement.results import DEFAULT_PASS_MARK
from collusion_edx.analysis.published import DEFAULT, NAMES
from collusion_edx.analysis.settings import Settings, names_in
from collusion_edx.errors import InputError
from collusion_edx.library.options import seconds_in, share_in
from collusion_edx.version import __version__

_FILES = """\
A FILE is a tracking log (plain or compressed), a folder of them, a report from
the LMS (Problem Responses, ORA data or grades), or an answer table (.csv or
.xlsx) with a row for each attempt:
  course_id, username, exam, item, answer, correct, time
where course_id, exam and time may be absent."""

_EXAMPLES = """\
examples:
  collusion-edx demo
  collusion-edx scan tracking.log tracking.log-*.gz
  collusion-edx scan logs/ grade_report.csv --report course.html
  collusion-edx serve --data cases/ tracking.log
  collusion-edx compare answers.csv --truth known.csv"""

# Each is a field of Settings, which gives its default: the placeholder, the type and the help.
_METHOD_OPTIONS = {
    "max_distance": ("SHARE", float, "intersection: a pair differs on under this share of answers"),
    "max_minutes": ("MINUTES", float, "intersection: a pair submits under this far apart, on average"),
    "min_shared": ("N", int, "compare two learners' similarity only on this many shared questions or more"),
    "neighbours": ("N", int, "spectral: each learner's neighbours in the graph"),
    "clusters": ("N", int, "spectral: the number of clusters (default: scales with the class)"),
    "gbt_alpha": ("LEVEL", float, "gbt, omega, m4: the level, before Bonferroni's correction"),
    "ddclone_decay": ("SCALE", float, "ddclone: a link's prior weight is exp(-distance / SCALE)"),
    "ddclone_cutoff": ("WEIGHT", float, "ddclone: never link a pair whose prior weight is below this"),
    "ddclone_alpha": ("WEIGHT", float, "ddclone: the prior weight of staying alone"),
    "seed": ("N", int, "the seed of every random draw"),
}


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        from collusion_edx.report.progress import printable

        self.exit(2, f"{self.prog}: {printable(message)} (see '{self.prog} --help')\n")


def parse(argv: Sequence[str] | None) -> Namespace:
    whole_help = "--help-methods" in (sys.argv if argv is None else argv)
    parser = _Parser(
        prog="collusion-edx",
        description="Find learners whose exam answers have one source, from Open edX tracking logs\nor answer tables.",
        epilog=f"{_FILES}\n\n{_EXAMPLES}",
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(dest="command", title="commands", metavar="COMMAND")

    def command(name: str, summary: str, files: str = "+", usage: str = "FILE...") -> ArgumentParser:
        added = commands.add_parser(
            name,
            prog=f"{parser.prog} {name}",
            help=summary,
            usage=f"%(prog)s {usage} [options]",
            description=f"{summary[0].upper()}{summary[1:]}.",
            epilog=_FILES,
            formatter_class=RawDescriptionHelpFormatter,
        )
        added.add_argument("files", nargs=files, type=Path, metavar="FILE", help="what to read; see below")
        added.add_argument("--course", metavar="ID", help="read only this course, or name a table that names none")
        return added

    scan = command("scan", "list the learners whose answers are more alike than chance explains")
    scan.add_argument(
        "--method",
        choices=NAMES,
        default=DEFAULT,
        metavar="NAME",
        help=f"{', '.join(NAMES)} (default: {DEFAULT}; the others may name honest learners)",
    )
    scan.add_argument("--json", action="store_true", help="print one JSON object, with each case's reasons")
    scan.add_argument("--report", type=Path, metavar="OUT.html", help="also write figures and cases to one file")
    scan.add_argument(
        "--case-files", type=Path, metavar="DIR", help="also write each case's file, and a copy for each member"
    )
    scan.add_argument(
        "--pairs", type=Path, metavar="OUT.csv", help="also write each pair found, with its statistic and p-value"
    )
    scan.add_argument(
        "--pass-mark",
        default=DEFAULT_PASS_MARK,
        type=_share,
        metavar="SHARE",
        help="for the report: the lowest passing grade, where the grades do not say who passed (default: %(default)s)",
    )
    _add_settings(scan, whole_help)

    extract = command("extract", "print the submissions that were read, as an answer table")
    extract.add_argument("--json", action="store_true", help="print JSON instead")

    compare = command("compare", "score every method against a known truth", usage="FILE... --truth FILE")
    compare.add_argument(
        "--truth", type=Path, required=True, metavar="FILE", help="a table with username and, optionally, group"
    )
    compare.add_argument("--json", action="store_true", help="print one JSON object")
    compare.add_argument("--report", type=Path, metavar="OUT.html", help="also write scores and heatmaps to one file")
    _add_settings(compare, whole_help)

    demo = command("demo", "serve the dashboard on this computer, with a sample course or your files", "*", "[FILE...]")
    serve = command(
        "serve", "show the staff pages on this computer, and keep the decisions", "*", "--data DIR [FILE...]"
    )
    serve.add_argument(
        "--data",
        type=Path,
        required=True,
        metavar="DIR",
        help="the folder that keeps the database; it is made if missing",
    )
    for server in (demo, serve):
        server.add_argument(
            "--port", type=_port, help="the port on 127.0.0.1 (default: 8000, or a free one if it is taken)"
        )

    args, left_over = parser.parse_known_args(argv)
    if args.command is None:
        parser.print_help()
        parser.exit(2)
    # argparse takes only one run of positional arguments, so files that follow an option are left over.
    if unknown := [word for word in left_over if word.startswith("-")]:
        commands.choices[args.command].error(f"no such option: {unknown[0]}")
    args.files += map(Path, left_over)
    return args


def options_of(args: Namespace) -> dict[str, object]:
    """Those that go into the scan's settings."""
    return {name: vars(args).get(name) for name in Settings.__struct_fields__}


def _add_settings(parser: ArgumentParser, whole_help: bool) -> None:
    defaults = Settings()
    add = parser.add_argument_group("what counts").add_argument
    add(
        "--false-alarm-rate",
        type=_share,
        metavar="SHARE",
        help=f"how often a course in which nobody cheated may get a case (default: {defaults.false_alarm_rate})",
    )
    add("--exam", dest="exams", action="append", metavar="EXAM", help="only this exam, by title or key; repeatable")
    add("--exclude-exam", dest="excluded_exams", action="append", metavar="EXAM", help="not this exam; repeatable")
    add("--since", type=partial(_moment, time.min), metavar="DATE", help="from this date or time, such as 2026-03-02")
    add("--until", type=partial(_moment, time.max), metavar="DATE", help="up to and including it; UTC unless it says")
    add("--exclude", dest="excluded", action="append", metavar="A,B", help="leave out these accounts")
    add("--team", dest="teams", action="append", type=_team, metavar="A,B", help="these may work together; repeatable")

    add = parser.add_argument_group("the published methods").add_argument
    add("--help-methods", action="help", help="show this help with their parameters, and exit")
    text = "gbt: match the options chosen, not just right and wrong"
    add("--gbt-on-options", action="store_true", help=text if whole_help else SUPPRESS)
    for name, (placeholder, kind, text) in _METHOD_OPTIONS.items():
        default = getattr(defaults, name)
        suffix = "" if default is None else f" (default: {default:g})"
        add(
            f"--{name.replace('_', '-')}",
            type=kind,
            metavar=placeholder,
            help=text + suffix if whole_help else SUPPRESS,
        )


def _checked(convert: Callable[[str], float], text: str) -> float:
    try:
        return convert(text)
    except InputError as error:
        raise ArgumentTypeError(error) from None


_share = partial(_checked, share_in)


def _moment(time_of_day: time, text: str) -> float:
    return _checked(partial(seconds_in, time_of_day=time_of_day), text)


def _team(text: str) -> str:
    if len(names_in(text)) < 2:
        raise ArgumentTypeError("give two or more usernames, joined by commas")
    return text


def _port(text: str) -> int:
    if not (text.isdecimal() and int(text) < 2**16):
        raise ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)
