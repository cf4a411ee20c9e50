"""The files that a scan writes. They name learners, so only their owner may read them."""

import re
import tempfile
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from django.utils.text import slugify

from collusion_edx.analysis.results import CourseResult
from collusion_edx.errors import InputError
from collusion_edx.report.courses import ReportedCourse
from collusion_edx.report.formats import people_of
from collusion_edx.report.tables import PairRow, csv_lines
from collusion_edx.review import CaseFile, ScanDetails
from collusion_edx.version import __version__

_CASE_FILE = re.compile(r"case-\d+(-copy-[A-Z]+-.*)?\.html")
_LONGEST_SLUG = 50  # Four bytes for each character fit in a file's name.


@dataclass(frozen=True)
class Outputs:
    """A path that cannot be written is refused here, before the work starts."""

    report: Path | None = None
    pairs: Path | None = None
    case_files: Path | None = None

    def __post_init__(self) -> None:
        # A forgotten name, as in `--report a.log b.log` or `--pairs a.csv b.csv`, must not overwrite an input.
        if self.report:
            if self.report.suffix.lower() not in {".html", ".htm"} or self.report.is_dir():
                raise InputError(f"The report must be a file whose name ends in .html, not {self.report}.")
            _check_folder(self.report.parent, self.report)
        if self.pairs:
            if self.pairs.suffix.lower() != ".csv" or self.pairs.is_dir():
                raise InputError(f"The pairs must go to a file whose name ends in .csv, not {self.pairs}.")
            if self.pairs.exists() and not _holds_pairs(self.pairs):
                raise InputError(f"{self.pairs} holds something other than pairs, so it is not replaced.")
            _check_folder(self.pairs.parent, self.pairs)
        if self.case_files:
            _check_folder(self.case_files if self.case_files.exists() else self.case_files.parent, self.case_files)

    def write(
        self,
        courses: Sequence[ReportedCourse],
        notes: Sequence[str],
        pairs: Sequence[PairRow],
        tell: Callable[[str], None],
    ) -> None:
        """Where every course was refused, earlier files stay."""
        if self.report and any(course.result for course in courses):
            from collusion_edx.report.pages.offline import course_report  # Django's templates are slow to load.

            write_private(self.report, course_report(courses, notes))
            tell(confidential(self.report))
        if self.pairs and not all(course.refusal for course in courses):
            write_private(self.pairs, _pairs_csv(pairs))
            tell(confidential(self.pairs))
        if self.case_files:
            count = _write_case_files(self.case_files, [course.result for course in courses if course.result])
            tell(confidential(self.case_files) if count else f"There is no case, so {self.case_files} got no file.")


def confidential(path: Path) -> str:
    return f"Wrote {path}. It is confidential: share it only with those who handle these cases."


def write_private(path: Path, text: str) -> None:
    """An earlier file stays until the new one is whole."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".collusion-edx-") as folder:
        draft = Path(folder, "draft")
        draft.touch(mode=0o600)
        draft.write_text(text, encoding="utf-8", errors="replace", newline="")
        draft.replace(path)


def _check_folder(folder: Path, path: Path) -> None:
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def _pairs_csv(pairs: Sequence[PairRow]) -> str:
    return "".join(csv_lines([PairRow._fields, *pairs]))


def _holds_pairs(path: Path) -> bool:
    head = _pairs_csv([]).rstrip().encode()
    with path.open("rb") as file:
        return file.read(len(head)) in (head, b"")


def _write_case_files(root: Path, results: Sequence[CourseResult]) -> int:
    """Each course has a folder. Returns the number of cases."""
    from collusion_edx.report.case_file import case_file_html, copy_html

    root.mkdir(mode=0o700, exist_ok=True)
    now, taken = datetime.now(UTC), set[str]()
    for result in results:
        name = _slug(result.course_id) or "course"
        while name in taken:
            name += "_"
        taken.add(name)
        folder, written = root / name, set()
        if result.verdict.cases:
            folder.mkdir(mode=0o700, exist_ok=True)
        for number, case in enumerate(result.verdict.cases, start=1):
            details = ScanDetails.of(result, __version__)
            file = CaseFile(course_id=result.course_id, number=number, evidence=case, scanned_at=now, scan=details)
            write_private(path := folder / f"case-{number}.html", case_file_html(file, result.course_id))
            written.add(path)
            for member, person in enumerate(people_of(case.members)):
                path = folder / f"case-{number}-copy-{person.letter}-{_slug(person.name)}.html"
                write_private(path, copy_html(file.copy_for(member), result.course_id))
                written.add(path)
        # An earlier run's file would name someone whom this scan does not.
        for path in set(folder.glob("case-*.html")) - written:
            if _CASE_FILE.fullmatch(path.name):
                path.unlink()
    return sum(len(result.verdict.cases) for result in results)


def _slug(text: str) -> str:
    slug = slugify(re.sub(r"\W", "-", text), allow_unicode=True)
    return slug if len(slug) <= _LONGEST_SLUG else f"{slug[:_LONGEST_SLUG]}-{zlib.crc32(slug.encode()):08x}"
