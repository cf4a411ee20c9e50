"""The entries that the release of format 1 stored. released/README.md describes them."""

from collusion_edx import api
from collusion_edx.models import Entry
from collusion_edx.reading.files import read_files
from tests.lms import COURSE
from tests.reading.logs import rows_of
from tests.storage.helpers import stored_course, tables_holding
from tests.storage.test_upgrade import RELEASED, RETIRED_ID, RETIRED_NAME, upgrade  # noqa: F401

LOG = RELEASED / "format-1.log.gz"


def described(course):
    """Without the retired user."""
    activity = course.activity
    actions = zip(activity.learner, activity.action.tolist(), activity.time.tolist(), strict=True)
    return (
        [row for row in rows_of(course.attempts) if row[1].key != RETIRED_ID],
        sorted((activity.learners[who], *rest) for who, *rest in actions if activity.learners[who] != RETIRED_ID),
        {key: grade for key, grade in course.grades.items() if key != RETIRED_ID},
    )


def test_they_give_what_their_log_gives_and_importing_it_again_doubles_nothing(upgrade):  # noqa: F811
    upgrade(1)

    def about_learners():
        return Entry.objects.exclude(learner="").count()

    logged, before = described(read_files([LOG]).courses[0]), about_learners()
    assert all(logged)
    assert described(stored_course()) == logged
    api.import_files([LOG])
    assert (described(stored_course()), about_learners()) == (logged, before)
    assert api.import_files([LOG]).added == {COURSE: 0}
    assert not Entry.objects.filter(learner=RETIRED_ID).exists()
    assert not tables_holding(RETIRED_NAME)
