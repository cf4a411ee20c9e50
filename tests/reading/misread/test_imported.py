"""The same files through `collusion_scan`, one at a time, give what they give when read at once."""

import re
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from collusion_edx.errors import InputError
from collusion_edx.reading.files import read_files
from collusion_edx.records.keys import UNNAMED
from tests import lms
from tests.reading.misread.test_misread import CASES, FOLDER
from tests.reading.tables.helpers import exam, marks_in, written
from tests.storage.helpers import stored_attempts

pytestmark = pytest.mark.django_db

WITH_A_KEY_FILE = {"open-mcr-keys", "parts-of-a-question", "versions-honest-class", "versions-key-table"}
SLOW = {"many-variants"}  # One table, of 72,000 rows.


def imported(batches, course):
    lms.add_course(course)
    for paths in batches:
        call_command("collusion_scan", *map(str, paths), course=course, stdout=StringIO(), stderr=StringIO())
    return stored_attempts(course)


def content(attempts):
    return marks_in(attempts), int(attempts.first_lost.sum())


@pytest.mark.parametrize("name", sorted(CASES.keys() - SLOW))
def test_a_case_is_stored_as_it_is_read(name):
    paths = [FOLDER / file for file in reversed(CASES[name]["files"])]
    batches = [paths] if name in WITH_A_KEY_FILE else [[path] for path in paths]
    try:
        (course,) = read_files(paths).courses
    except InputError as refusal:
        with pytest.raises(CommandError, match=re.escape(str(refusal))):
            imported(batches, lms.COURSE)
    else:
        course_id = lms.COURSE if course.course_id == UNNAMED else course.course_id
        assert content(imported(batches, course_id)) == content(course.attempts)


def test_later_exports_may_correct_a_key_back_and_forth_and_rename_a_learner(tmp_path):
    first = exam(0)
    corrected = [first[0], ["key", "E", *first[1][2:]], *first[2:]]
    renamed = [*first[:-1], ["zed", *first[-1][1:]]]
    paths = written(tmp_path, first, corrected, first, renamed)
    for path, like in zip(paths, [*paths[:3], paths[0]], strict=True):
        assert content(imported([[path]], lms.COURSE)) == content(read_files([like]).courses[0].attempts), path
