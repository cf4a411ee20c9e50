"""The one way in for views and other plugins.

Course ids are text. Nothing here checks who is asking: the caller does. Importing this loads neither scipy,
pandas nor scikit-learn; the functions that analyse load them when they run.
"""

from .review import Actor, CaseFile, Happening, HistoryLine, Lapse, MemberState, Standing, Status
from .storage.access_log import AccessKind, AccessLine, get_access_log, log_access
from .storage.cases.decisions import add_note, decide, raise_case, refer, set_outcome
from .storage.cases.files import get_case, get_case_file, open_case
from .storage.cases.hearings import enter_statement, get_letter, invite, note_mail, reply
from .storage.cases.listing import get_evidence
from .storage.cases.shapes import CaseDetail, CaseView, Letter, Mark, MemberView, NotFound
from .storage.courses import CourseSettings, course_ids, get_settings
from .storage.entries import record
from .storage.importing import Imported, import_files, import_records
from .storage.jobs import Failure, JobKind, JobState, JobView
from .storage.pages import (
    CourseView,
    JobResult,
    compared_pair,
    comparison_number,
    get_comparison,
    get_course,
    get_engagement,
    get_job,
    get_learners,
    get_matrices,
    get_method,
    get_methods,
    get_result,
    request_backfill,
    request_comparison,
    request_method,
    request_scan,
    save_settings,
    unknown_learners,
)
from .storage.removal import purge_course, sweep
from .storage.retirement import retire
from .storage.running import backfill_course, run_changed, run_method, scan_course
from .storage.site.digest import gets_digest, set_digest
from .storage.site.members import Involvement, export_members
from .storage.site.repeats import Recurrence
from .storage.site.survey import CourseLine, SiteView, get_site

__all__ = [
    "AccessKind",
    "AccessLine",
    "Actor",
    "CaseDetail",
    "CaseFile",
    "CaseView",
    "CourseLine",
    "CourseSettings",
    "CourseView",
    "Failure",
    "Happening",
    "HistoryLine",
    "Imported",
    "Involvement",
    "JobKind",
    "JobResult",
    "JobState",
    "JobView",
    "Lapse",
    "Letter",
    "Mark",
    "MemberState",
    "MemberView",
    "NotFound",
    "Recurrence",
    "SiteView",
    "Standing",
    "Status",
    "add_note",
    "backfill_course",
    "compared_pair",
    "comparison_number",
    "course_ids",
    "decide",
    "enter_statement",
    "export_members",
    "get_access_log",
    "get_case",
    "get_case_file",
    "get_comparison",
    "get_course",
    "get_engagement",
    "get_evidence",
    "get_job",
    "get_learners",
    "get_letter",
    "get_matrices",
    "get_method",
    "get_methods",
    "get_result",
    "get_settings",
    "get_site",
    "gets_digest",
    "import_files",
    "import_records",
    "invite",
    "log_access",
    "note_mail",
    "open_case",
    "purge_course",
    "raise_case",
    "record",
    "refer",
    "reply",
    "request_backfill",
    "request_comparison",
    "request_method",
    "request_scan",
    "retire",
    "run_changed",
    "run_method",
    "save_settings",
    "scan_course",
    "set_digest",
    "set_outcome",
    "sweep",
    "unknown_learners",
]
