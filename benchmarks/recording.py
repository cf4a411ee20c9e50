"""The cost of live recording to a learner's request, against one bare ORM insert.

    python -m benchmarks.recording

It starts a private MySQL, so mysqld must be on the PATH.
"""

import os
import statistics
import sys
import time
from uuid import uuid4

from benchmarks.measure import verdict

LEARNERS, QUESTIONS = 100, 30


def seconds(call, *arguments, **keywords):
    start = time.perf_counter()
    call(*arguments, **keywords)
    return time.perf_counter() - start


def measure():
    """Takes turns between the three, so that a busy moment weighs on each alike."""
    from collusion_edx.models import Entry
    from collusion_edx.tracking import Backend
    from tests import lms
    from tests.plugin.events import request, submission

    backend = Backend()
    backend.send(submission(lms.add_user("warm_up")))
    row = Entry.objects.values("course", "learner", "username", "kind", "time", "body", "pending").get()
    users = [lms.add_user(f"learner{number}") for number in range(LEARNERS)]
    times = {"bare insert": [], "submission": [], "ignored event": []}
    for question in range(QUESTIONS):
        for user in users:
            times["bare insert"].append(seconds(Entry.objects.create, digest=uuid4().hex, **row))
            # No two answers are alike, so that the parser's cache does not help.
            times["submission"].append(seconds(backend.send, submission(user, f"q{question}", uuid4().hex)))
            times["ignored event"].append(seconds(backend.send, request(user)))
    assert Entry.objects.count() == 1 + 2 * LEARNERS * QUESTIONS
    return times


def main():
    os.environ["TEST_DATABASE"] = "mysql"
    from tests.services import migrated_mysql

    with migrated_mysql():
        times = measure()
    means = {name: statistics.fmean(values) for name, values in times.items()}
    for name, values in times.items():
        print(f"{name}: mean {means[name] * 1e6:,.1f} µs, median {statistics.median(values) * 1e6:,.1f} µs")
    bare = means["bare insert"]
    holds = [
        verdict("A submission", means["submission"] / bare, 2),
        verdict("An ignored event", 100 * means["ignored event"] / bare, 5, "%"),
    ]
    sys.exit(not all(holds))


if __name__ == "__main__":
    main()
