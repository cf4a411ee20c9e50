"""The one way in for views and other plugins.

Course ids are text. Nothing here checks who is asking: the caller does. Importing this loads neither scipy,
pandas nor scikit-learn; the functions that analyse load them when they run.
"""

from .analysis.cases import Case
from .analysis.detectors.raised import Occasion
from .analysis.findings import CaseKind, Strength, strength_of
from .analysis.inputs import Exam, Learner, Stage
from .analysis.published import METHODS
from .analysis.results import MethodResult
from .analysis.settings import names_in, quoted, teams_in
from .review import Actor, Appeal, CaseFile, Copy, Happening, HistoryLine, Lapse, MemberState, Phase, Standing, Status
from .storage.access_log import AccessKind, AccessLine, get_access_log, log_access
from .storage.cases.acts import add_note, decide, raise_case, refer, set_outcome
from .storage.cases.files import get_case, get_case_file, get_copy, open_case
from .storage.cases.hearings import (
    appeal,
    decide_appeal,
    enter_appeal,
    enter_statement,
    get_letter,
    invite,
    note_mail,
    reply,
    tell_outcome,
)
from .storage.cases.listing import Listing, get_cases, get_evidence, own_cases
from .storage.cases.shapes import CaseDetail, CaseView, Letter, MemberView, NotFound, OwnCase, Unseen
from .storage.courses import CourseSettings, course_ids, get_settings
from .storage.directory import named_now
from .storage.entries import record
from .storage.exports import (
    MATRICES,
    PatternView,
    export_case,
    export_case_file,
    export_cases,
    export_copy,
    export_letter,
    export_table,
    get_pattern,
    open_comparison,
    open_method,
    open_pattern,
    table_names,
)
from .storage.importing import Imported, import_files, import_records
from .storage.jobs import Failure, JobKind, JobState, JobView
from .storage.pages import (
    CourseView,
    JobResult,
    compared_learners,
    comparison_number,
    get_comparison,
    get_course,
    get_engagement,
    get_job,
    get_learners,
    get_matrices,
    get_method,
    get_result,
    pattern_evidence,
    request_backfill,
    request_comparison,
    request_method,
    request_scan,
    save_settings,
    unknown_learners,
)
from .storage.removal import courses_with_hearings, purge_course, sweep
from .storage.retirement import retire
from .storage.running import backfill_course, run_changed, run_method, scan_course
from .storage.site.digest import gets_digest, set_digest
from .storage.site.members import Involvement, export_members, get_members, member_rows
from .storage.site.repeats import Recurrence
from .storage.site.survey import CourseLine, SiteView, get_site
from .storage.subject_access import export_learner

__all__ = [
    "MATRICES",
    "METHODS",
    "AccessKind",
    "AccessLine",
    "Actor",
    "Appeal",
    "Case",
    "CaseDetail",
    "CaseFile",
    "CaseKind",
    "CaseView",
    "Copy",
    "CourseLine",
    "CourseSettings",
    "CourseView",
    "Exam",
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
    "Learner",
    "Letter",
    "Listing",
    "MemberState",
    "MemberView",
    "MethodResult",
    "NotFound",
    "Occasion",
    "OwnCase",
    "PatternView",
    "Phase",
    "Recurrence",
    "SiteView",
    "Stage",
    "Standing",
    "Status",
    "Strength",
    "Unseen",
    "add_note",
    "appeal",
    "backfill_course",
    "compared_learners",
    "comparison_number",
    "course_ids",
    "courses_with_hearings",
    "decide",
    "decide_appeal",
    "enter_appeal",
    "enter_statement",
    "export_case",
    "export_case_file",
    "export_cases",
    "export_copy",
    "export_learner",
    "export_letter",
    "export_members",
    "export_table",
    "get_access_log",
    "get_case",
    "get_case_file",
    "get_cases",
    "get_comparison",
    "get_copy",
    "get_course",
    "get_engagement",
    "get_evidence",
    "get_job",
    "get_learners",
    "get_letter",
    "get_matrices",
    "get_members",
    "get_method",
    "get_pattern",
    "get_result",
    "get_settings",
    "get_site",
    "gets_digest",
    "import_files",
    "import_records",
    "invite",
    "log_access",
    "member_rows",
    "named_now",
    "names_in",
    "note_mail",
    "open_case",
    "open_comparison",
    "open_method",
    "open_pattern",
    "own_cases",
    "pattern_evidence",
    "purge_course",
    "quoted",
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
    "strength_of",
    "sweep",
    "table_names",
    "teams_in",
    "tell_outcome",
    "unknown_learners",
]
