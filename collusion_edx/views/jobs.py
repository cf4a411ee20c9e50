"""Starting a scan or an import, and what staff see of any job."""

from django.http import Http404, HttpResponse, HttpResponseRedirect, JsonResponse

from collusion_edx import api
from collusion_edx.conf import conf
from collusion_edx.report.formats import _, filled, moment

from .base import Visit, staff_view


def _doing(job: api.JobView) -> str:
    if job.state is api.JobState.QUEUED:
        return _("Waiting to start, since %(date)s…", date=moment(job.queued_at))
    if job.kind is api.JobKind.BACKFILL:
        return _("Reading the course's history…")
    stages: dict[str, str] = {
        api.Stage.FITTING: _("Learning how the class answers…"),
        api.Stage.COMPARING: _("Comparing every pair…"),
        api.Stage.GROUPING: _("Gathering the evidence…"),
    }
    return stages.get(job.stage, _("Reading the answers…"))


def _failure(job: api.JobView) -> str:
    if job.failure is None:
        return ""
    what = {
        api.JobKind.SCAN: _("The last scan failed, so newer answers may be missing here."),
        api.JobKind.BACKFILL: _("The import from the course's history failed."),
        api.JobKind.METHOD: _("This method could not run."),
        api.JobKind.COMPARISON: _("They could not be compared."),
    }[job.kind]
    why = {
        api.Failure.REFUSED: job.message,
        api.Failure.INTERRUPTED: _("It was interrupted, or ran out of time."),
        api.Failure.ERROR: _("Your site's operator can find the cause in the worker's log."),
    }[job.failure]
    return f"{what} {why} {_next_try(job)}".strip()


def _next_try(job: api.JobView) -> str:
    if job.active or (job.retry_at is None and job.failure is api.Failure.REFUSED):
        return ""
    if job.retry_at is None or conf.RUN_JOBS_IN_THREAD:  # The demo has no beat.
        return _("Try again.")
    if job.awaits_change:
        words = _(
            "You can try again now. Otherwise it is tried again when the course changes, but not before %(date)s."
        )
    else:
        words = _("You can try again now. Otherwise it is tried again after %(date)s.")
    return filled(words, date=moment(job.retry_at))


def job_context(job: api.JobView | None, url: str = "") -> dict[str, object]:
    """For `_job.html`, and as JSON for the script that polls `url`."""
    if job is None:
        return {"active": False}
    return {"active": job.active, "text": _doing(job), "progress": job.progress, "failure": _failure(job), "url": url}


@staff_view("GET", "POST")
def scan(visit: Visit) -> HttpResponse:
    if visit.posted is None:
        return JsonResponse(job_context(api.get_job(visit.course_id, api.JobKind.SCAN)))
    api.request_scan(visit.course_id)
    return HttpResponseRedirect(visit.url("overview"))


@staff_view("GET", "POST")
def backfill(visit: Visit) -> HttpResponse:
    if not visit.host.available():
        raise Http404
    if visit.posted is None:
        return JsonResponse(job_context(api.get_job(visit.course_id, api.JobKind.BACKFILL)))
    api.request_backfill(visit.course_id)
    return HttpResponseRedirect(visit.url("overview"))
