"""The real ProblemBlock deals the variants, runs the script, marks the answers and emits the events."""

import os
import random
from types import SimpleNamespace
from unittest import mock

from django.utils import timezone
from webob.multidict import MultiDict
from xblock.fields import Scope

from collusion_edx import api
from collusion_edx.analysis.scan import Scan
from collusion_edx.analysis.settings import Settings
from collusion_edx.models import Entry
from collusion_edx.reading.files import read_files
from collusion_edx.report.kinds import case_gist
from tests import lms, xblocks
from tests.dashboard.courses import text, url
from tests.reading.logs import saved
from tests.storage.helpers import stored_attempts

PROBLEMS = [lms.usage_key("problem", f"beam{number}") for number in range(9)]
XML = """<problem><script type="loncapa/python">
a, b = random.randint(11, 99), random.randint(11, 99)
load = a * b / {number}.0
</script><numericalresponse answer="$load"><label>What is $a times $b over {number}?</label>
<responseparam type="tolerance" default="1%"/><textline/></numericalresponse></problem>"""


def dealt(user, problem):
    from xblocks_contrib.problem import ProblemBlock  # Slow to import.

    fields = {"data": XML.format(number=3 + PROBLEMS.index(problem)), "rerandomize": "per_student"}
    runtime = xblocks.Runtime(user, fields | {"display_name": "A beam"})
    runtime._services["sandbox"].can_execute_unsafe_code = lambda: True  # The script is this test's own.
    runtime._services["cache"] = SimpleNamespace(get=lambda key: None, set=lambda key, value: None)
    runtime.resources_fs = SimpleNamespace(root_path="")
    block = runtime.block(ProblemBlock, problem)
    block.set_state_from_lcp()
    return block


@mock.patch.dict(os.environ)  # A script that runs outside the sandbox points TMPDIR at a folder that it then removes.
def test_a_learner_who_types_a_classmates_numbers_gets_a_case_by_every_way_in(db, client, tmp_path):
    exam = lms.Subsection(
        lms.usage_key("sequential", "final"), "Final", dict.fromkeys(PROBLEMS, "A beam"), randomised=True
    )
    lms.add_course(exams=[exam])
    users, rng, log, seeds = (
        [lms.add_user(f"learner{number}", id=500 + number) for number in range(20)],
        random.Random(0),
        [],
        set(),
    )
    for problem in PROBLEMS:
        typed = []
        for user in users:
            block = dealt(user, problem)
            slip = rng.uniform(1.1, 3) if user is not users[0] and rng.random() < 0.3 else 1
            typed.append(typed[0] if user is users[1] else f"{block.lcp.context['load'] * slip:.4g}")
            block.submit_problem(MultiDict({f"input_{block.scope_ids.usage_id.block_id}_2_1": typed[-1]}))
            state = {
                field.name: field.read_json(block) for field in block.fields.values() if field.scope == Scope.user_state
            }
            lms.save_state(user, lms.COURSE, problem, state, timezone.now())
            log += block.runtime.published
            seeds.add(block.seed)
    assert len(seeds) == 20

    live = stored_attempts()
    Entry.objects.all().delete()
    api.backfill_course(lms.COURSE)
    for attempts in live, read_files([saved(tmp_path, log)]).courses[0].attempts, stored_attempts():
        scan = Scan(attempts, Settings())
        (case,) = scan.verdict.cases
        ((link,),) = [finding.links for finding in case.findings]
        assert len(scan.matrix.questions) == len(PROBLEMS)
        assert [member.username for member in case.members] == ["learner0", "learner1"]
        assert {trace.typed_by for trace in link.traces} == {1}
    api.scan_course(lms.COURSE)
    (case,) = api.get_evidence(lms.COURSE).values()
    client.force_login(lms.add_role(lms.add_user("a_teacher"), lms.COURSE))
    assert f": {len(link.traces)} times, one gave an answer that fits the other's figures" in case_gist(case)
    assert case_gist(case) in text(client.get(url("overview")))
