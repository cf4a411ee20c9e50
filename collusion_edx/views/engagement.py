"""How the cohorts took part in the course."""

from __future__ import annotations

from django.http import HttpResponse

from collusion_edx import api
from collusion_edx.report.engagement import engagement_context

from .base import Visit, staff_view


@staff_view("GET")
def engagement(visit: Visit) -> HttpResponse:
    measured = api.get_engagement(visit.course_id)
    return visit.page("engagement", {"engagement": measured and engagement_context(measured)})
