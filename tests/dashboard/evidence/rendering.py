"""A case's evidence without the page around it."""

from collusion_edx.report.kinds import case_context
from collusion_edx.report.pages import render


def shown(case, budget=None):
    context = {"findings": case_context(case, budget=budget)}
    return "".join(render(f"collusion_edx/_case_{part}.html", context) for part in ("summary", "evidence", "appendix"))


def copy_of(case, member):
    findings = case_context(case.seen_by(member), reader=member)
    return "".join(render(finding["templates"]["copy"], finding) for finding in findings)
