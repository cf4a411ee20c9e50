"""The tab's URLs. Old course ids hold slashes, so of a course's paths only the overview's ends in one."""

from django.urls import include, path

from .views import compare, course, downloads, jobs, methods, overview, patterns, settings, site
from .views.cases import documents, learner, letters, page, steps
from .views.rest import endpoints

app_name = "collusion_edx"

COURSE = "exam-integrity/<path:course_id>/"

urlpatterns = [
    path("api/exam-integrity/v1/", include((endpoints.urlpatterns, "api"))),
    path("exam-integrity/", site.site, name="site"),
    path("exam-integrity/cases.csv", site.export, name="site_export"),
    path("exam-integrity/digest", site.digest, name="site_digest"),
    path("exam-integrity/letter/<uuid:token>", learner.page, name="letter"),
    path(COURSE, overview.overview, name="overview"),
    path(COURSE + "search", overview.search, name="search"),
    path(COURSE + "names", settings.names, name="names"),
    path(COURSE + "jobs/scan", jobs.scan, name="scan"),
    path(COURSE + "jobs/backfill", jobs.backfill, name="backfill"),
    path(COURSE + "cases/<int:number>", page.case, name="case"),
    path(COURSE + "cases/<int:number>/file", documents.case_file, name="case_file"),
    path(COURSE + "cases/<int:number>/file/<slug:token>", documents.copy, name="case_copy"),
    path(COURSE + "cases/<int:number>/interview/<slug:token>", documents.interview, name="interview"),
    path(COURSE + "cases/<int:number>/invite", letters.invite, name="invite"),
    path(COURSE + "cases/<int:number>/tell", letters.tell, name="tell"),
    *(path(f"{COURSE}cases/<int:number>/{name}", steps.take, {"name": name}, name=name) for name in steps.STEPS),
    path(COURSE + "cases/<int:number>/letters", letters.to_print, name="letters"),
    path(COURSE + "patterns/<int:number>", patterns.pattern, name="pattern"),
    path(COURSE + "questions", course.questions, name="questions"),
    path(COURSE + "compare", compare.compare, name="compare"),
    path(COURSE + "suggestions", compare.suggest, name="suggest_learners"),
    path(COURSE + "jobs/comparison", compare.progress, name="comparison_progress"),
    path(COURSE + "methods", methods.methods, name="methods"),
    path(COURSE + "methods/<slug:name>", methods.method, name="method"),
    path(COURSE + "jobs/method/<slug:name>", methods.progress, name="method_progress"),
    path(COURSE + "engagement", course.engagement, name="engagement"),
    path(COURSE + "settings", settings.settings, name="settings"),
    path(COURSE + "downloads/<slug:name>.<slug:extension>", downloads.download, name="download"),
]
