"""The openedx-events signals that the plugin sends. They carry ids, and the REST API has the rest."""

import attr
from openedx_events.tooling import OpenEdxPublicSignal


# The event bus reads these types at run time, and takes a default of None, not a union, for "optional".
@attr.s(frozen=True)
class CaseData:
    course_id = attr.ib(type=str)
    case_number = attr.ib(type=int)


@attr.s(frozen=True)
class MemberData(CaseData):
    outcome = attr.ib(type=str)  # "cleared", "warned" or "upheld", or empty while there is none.
    user_id = attr.ib(type=int, default=None)  # None for a learner whom only a table named.


CASE_OPENED = OpenEdxPublicSignal("org.openedx.exam_integrity.case.opened.v1", {"case": CaseData})
REPLY_RECEIVED = OpenEdxPublicSignal("org.openedx.exam_integrity.reply.received.v1", {"member": MemberData})
APPEAL_RECEIVED = OpenEdxPublicSignal("org.openedx.exam_integrity.appeal.received.v1", {"member": MemberData})
OUTCOME_RECORDED = OpenEdxPublicSignal("org.openedx.exam_integrity.outcome.recorded.v1", {"member": MemberData})
