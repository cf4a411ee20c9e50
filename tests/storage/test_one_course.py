"""A messy log gives one course, whether it is read at once, imported in any pieces or recorded live."""

import random
from datetime import datetime

import pytest
from django.contrib.auth.models import User

from collusion_edx import api
from collusion_edx.reading.files import read_files
from tests.plugin.events import send
from tests.reading.logs import (
    COURSE,
    block,
    check,
    event,
    graded,
    moments_of,
    request,
    rescore,
    rows_of,
    saved,
    show_answer,
    timed_exam,
    transaction,
    wipe,
)
from tests.storage.helpers import stored_course

LEARNERS, PROBLEMS = range(11, 19), [f"q{number}" for number in range(6)]
STAFF = {90: "prof", 91: "tutor"}


class MessyCourse:
    """Its events in order of time, each with the usernames that the LMS then held."""

    def __init__(self, rng):
        self.rng, self.time, self.events = rng, 0.000_321, []
        self.names = {user: f"user{user}" for user in LEARNERS}
        self.key, self.answers = dict.fromkeys(PROBLEMS, "a"), {}
        self.clicks = self.masquerades = 0
        self.log(request("/dashboard", user=90, username="prof", course=""))
        for user in LEARNERS:
            self.visit(user, "q0")
        steps = {self.submit: 12, self.visit: 2, self.show: 2, self.sit: 1, self.masquerade: 2, self.rename: 1}
        steps |= {self.correct_key: 0.5, self.delete: 1}
        for step in rng.choices(list(steps), steps.values(), k=120):
            self.time += rng.choice([0.25, 7, 60, 5000])
            step(rng.choice(LEARNERS), rng.choice(PROBLEMS))

    def log(self, *events):
        self.events += [(one, dict(self.names)) for one in events]

    def by(self, user):
        return {"user": user, "username": self.names[user], "time": self.time}

    def click(self, problem, answer, attempt, **who):
        exam = f"exam{int(problem[1:]) // 3}"
        referer = f"https://lms.example.org/courses/{COURSE}/courseware/week/{exam}/"
        halves = [half | {"username": self.names[11]} for half in transaction(str(self.time), problem, exam)]
        self.log(check(problem, answer, answer == self.key[problem], attempt=attempt, referer=referer, **who), *halves)

    def submit(self, user, problem):
        given = self.answers.setdefault((user, problem), [])
        given.append(self.rng.choice(["a", "a", "b", "c", ""]))
        self.click(problem, given[-1], len(given), **self.by(user))
        self.log(graded(user, self.rng.randrange(10) / 10, "", self.time))
        self.clicks += 1

    def visit(self, user, problem):
        self.log(request(f"/xblock/{block('vertical', problem)}", **self.by(user)))
        self.log(event("play_video", {"id": problem}, source="browser", **self.by(user)))

    def show(self, user, problem):
        self.log(show_answer(problem, **self.by(user)))

    def sit(self, user, problem):
        self.log(timed_exam("exam0", user, self.time), timed_exam("exam0", user, self.time, self.time + 600))

    def masquerade(self, user, problem):
        """The professor is known by a request of their own, and the tutor only by the scores that go unsaved."""
        who = self.by(user) | {"username": self.rng.choice(list(STAFF.values()))}
        self.click(problem, "as staff", 1, **who)
        self.log(show_answer(problem, **who), event("edx.forum.thread.viewed", {}, **who))
        if who["username"] == "tutor":
            self.log(event("grade", {"value": 0}, **who))
        self.masquerades += 1

    def rename(self, user, problem):
        self.names[user] += "x"
        self.visit(user, problem)

    def correct_key(self, _, problem):
        self.key[problem] = self.rng.choice("abc")
        for user in self.rng.sample(LEARNERS, 6):
            if given := self.answers.get((user, problem)):
                self.log(rescore(problem, given[-1], given[-1] == self.key[problem], user=user, time=self.time))

    def delete(self, user, problem):
        self.answers.pop((user, problem), None)
        self.log(wipe(problem, user, self.time))


def described(course, digits):
    """Everything that a scan is given, free of numbering and order."""
    given, activity = course.attempts, course.activity
    actions = zip(activity.learner, activity.action.tolist(), activity.time.tolist(), strict=True)
    parts = {
        "attempts": rows_of(given),
        "show_answer": moments_of(given, given.show_answer, given.items),
        "exam_starts": moments_of(given, given.exam_starts, given.exams),
        "activity": [(activity.learners[who], action, time) for who, action, time in actions],
    }
    rounded = {
        name: sorted(([round(cell, digits) if type(cell) is float else cell for cell in row] for row in rows), key=repr)
        for name, rows in parts.items()
    }
    return rounded | {"grades": course.grades, "items": given.items, "exams": given.exams, "notes": course.notes}


def in_milliseconds(one):
    return one | {"time": datetime.fromisoformat(one["time"]).isoformat(timespec="milliseconds")}


@pytest.mark.parametrize("seed", range(12))
def test_any_split_and_order_gives_the_course_that_one_reading_or_live_recording_gives(db, no_platform, tmp_path, seed):
    rng = random.Random(seed)
    course = MessyCourse(rng)
    lines = [one for one, _ in course.events]
    lines += rng.sample(lines, 60) + [in_milliseconds(one) for one in rng.sample(lines, 60)]
    (whole,) = read_files([saved(tmp_path, lines)]).courses
    assert len(whole.attempts.time) == course.clicks
    assert "as staff" not in whole.attempts.answers
    assert {(int(one.key), one.username) for one in whole.attempts.learners} == course.names.items()

    rng.shuffle(lines)
    cuts = sorted(rng.sample(range(1, len(lines)), rng.choice([1, 4, 15])))
    pieces = [saved(tmp_path, lines[a:b], f"{a}.log") for a, b in zip([0, *cuts], [*cuts, None], strict=True)]
    assert described(read_files(pieces).courses[0], 6) == described(whole, 6)
    for piece in pieces:
        api.import_files([piece])
    assert described(stored_course(COURSE), 6) == described(whole, 6)

    api.purge_course(COURSE)
    User.objects.bulk_create(User(id=user, username=name) for user, name in (course.names | STAFF).items())
    for one, names in rng.sample(course.events, len(course.events)):
        if (user := one["context"]["user_id"]) in names:
            User.objects.filter(id=user).update(username=names[user])
        send(one)
    assert described(stored_course(COURSE), 2) == described(whole, 2)
    api.import_files(rng.sample(pieces, 2))
    assert described(stored_course(COURSE), 2) == described(whole, 2)
