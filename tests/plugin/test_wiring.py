import re
from copy import deepcopy
from datetime import timedelta
from importlib.metadata import entry_points
from types import SimpleNamespace

import crum
import pytest
from common.djangoapps.edxmako.shortcuts import render_to_response
from django.contrib.auth.models import AnonymousUser
from django.core.checks import run_checks
from django.urls import reverse
from lms.celery import APP
from opaque_keys.edx.keys import CourseKey
from openedx.core.djangoapps.user_api.accounts import signals
from openedx_filters.learning.filters import InstructorDashboardRenderStarted, InstructorDashboardTabsRequested

from collusion_edx import beat, urls
from collusion_edx.conf import Conf, Setting, conf
from collusion_edx.models import Entry
from collusion_edx.settings import common, production
from tests import lms
from tests.lms import COURSE
from tests.plugin.events import send, submission
from tests.services import ROOT

LEGACY_FILTER, TABS_FILTER = production.FILTER_STEPS
TAB_URL = f"http://testserver/exam-integrity/{COURSE}/"
COURSE_BLOCK = SimpleNamespace(id=CourseKey.from_string(COURSE))


def load_settings(**present):
    module = SimpleNamespace(**deepcopy(present))
    for stage in (common, production, production):
        stage.plugin_settings(module)
    return module


class TestSettings:
    def test_what_others_set_is_kept(self):
        loaded = load_settings(
            EVENT_TRACKING_BACKENDS={"tracking_logs": {"ENGINE": "theirs"}},
            MAKO_TEMPLATE_DIRS_BASE=["theirs"],
            TRACKING_IGNORE_URL_PATTERNS=("^/login",),
            CELERYBEAT_SCHEDULE={"refresh-saml-metadata": "theirs", "collusion-edx-sweep": "the operator's"},
            OPEN_EDX_FILTERS_CONFIG={LEGACY_FILTER: {"fail_silently": False, "pipeline": ["theirs"]}, "other": "step"},
        )
        assert list(loaded.EVENT_TRACKING_BACKENDS) == ["tracking_logs", "collusion_edx"]
        assert ["theirs", common.MAKO_FOLDER] == loaded.MAKO_TEMPLATE_DIRS_BASE
        assert ("^/login", common.TAB_PATHS) == loaded.TRACKING_IGNORE_URL_PATTERNS
        assert list(loaded.CELERYBEAT_SCHEDULE.values())[:2] == ["theirs", "the operator's"]
        filters, ours = loaded.OPEN_EDX_FILTERS_CONFIG, production.FILTER_STEPS[LEGACY_FILTER]
        assert filters[LEGACY_FILTER] == {"fail_silently": False, "pipeline": ["theirs", ours]}
        assert filters["other"] == "step"

    @pytest.mark.parametrize("theirs", ["step", ["step"]])
    def test_a_filter_in_short_form_keeps_its_step(self, theirs):
        filters = load_settings(OPEN_EDX_FILTERS_CONFIG={TABS_FILTER: theirs}).OPEN_EDX_FILTERS_CONFIG
        assert filters[TABS_FILTER]["pipeline"] == ["step", production.FILTER_STEPS[TABS_FILTER]]

    def test_beat_gets_our_tasks_alone_at_an_interval_that_can_be_set_late(self, db, settings, monkeypatch):
        APP.loader.import_default_modules()
        monkeypatch.setitem(settings.CELERYBEAT_SCHEDULE, "saml", {"task": "theirs", "schedule": 60})
        entries = beat.OwnScheduler(APP).schedule
        assert set(entries) == {"collusion-edx-scan", "collusion-edx-sweep"}
        assert all(entry.task in APP.tasks for entry in entries.values())
        assert entries["collusion-edx-scan"].schedule.run_every == timedelta(minutes=15)
        settings.COLLUSION_EDX_SCAN_MINUTES = 5
        assert entries["collusion-edx-scan"].schedule.run_every == timedelta(minutes=5)

    def test_the_tabs_forms_stay_out_of_the_tracking_log(self, settings):
        [ignored] = settings.TRACKING_IGNORE_URL_PATTERNS
        assert all(re.match(ignored, f"/{url.pattern}") for url in urls.urlpatterns)

    def test_scans_use_a_queue_that_tutors_worker_consumes(self):
        assert conf.queue == "edx.lms.core.high_mem"

    def test_every_setting_is_checked_and_documented(self):
        names = {name for name, value in vars(Conf).items() if isinstance(value, Setting)}
        assert names == set(Setting.RULES)
        manual = (ROOT / "docs" / "operators.md").read_text()
        assert [name for name in names if f"`COLLUSION_EDX_{name}`" not in manual] == []


@pytest.mark.django_db  # Since Django 6, its own checks ask the database.
class TestChecks:
    def test_a_fresh_install_has_nothing_to_report(self):
        assert run_checks() == []

    @pytest.mark.parametrize(
        ("name", "value", "code", "said"),
        [
            ("COLLUSION_EDX_ENABLED", "false", "E001", "True or False"),
            ("COLLUSION_EDX_ORGS", "Fernhill", "E001", "a list"),
            ("COLLUSION_EDX_COURSES", ["SCI101"], "E001", "course ids"),
            ("COLLUSION_EDX_RETENTION_DAYS", 0, "E001", "above 0"),
            ("COLLUSION_EDX_SCAN_MINUTES", "15", "E001", "a number"),
            ("COLLUSION_EDX_ORG", [], "W001", "Did you mean COLLUSION_EDX_ORGS?"),
            ("EVENT_TRACKING_BACKENDS", {"theirs": {"ENGINE": "theirs"}}, "W002", "not being recorded"),
            ("EVENT_TRACKING_ENABLED", False, "W002", "not being recorded"),
            ("CELERYBEAT_SCHEDULE", {}, "W003", "--changed"),
            ("CELERY_QUEUES", {"edx.lms.core.default": {}}, "W004", "high_mem"),
            ("MAKO_TEMPLATE_DIRS_BASE", [], "W005", "instructor dashboard"),
            ("COLLUSION_EDX_RUN_JOBS_IN_THREAD", True, "W006", "demo"),
            ("MIDDLEWARE", [], "W008", "sign in"),
            ("TRACKING_IGNORE_URL_PATTERNS", ["^/login"], "W007", "tracking log"),
        ],
    )
    def test_a_wrong_setting_is_explained(self, settings, name, value, code, said):
        setattr(settings, name, value)
        [message] = run_checks()
        assert message.id == f"collusion_edx.{code}"
        assert said in str(message)

    def test_the_backend_may_sit_under_a_routing_backend(self, settings):
        nested = {"ENGINE": "routing", "OPTIONS": {"backends": {"ours": {"ENGINE": common.BACKEND}}}}
        settings.EVENT_TRACKING_BACKENDS = {"tracking_logs": nested}
        assert run_checks() == []


def tab_class():
    [entry] = entry_points(group="openedx.course_tab")
    assert entry.name == entry.load().type
    return entry.load()


def legacy_dashboard(user):
    with crum.impersonate(user):
        context, name = InstructorDashboardRenderStarted.run_filter(
            context={"course": COURSE_BLOCK, "sections": []}, template_name="instructor_dashboard.html"
        )
    return render_to_response(name, context).content.decode()


def dashboard_tabs(user):
    tabs = InstructorDashboardTabsRequested.run_filter(tabs=[{"tab_id": "info"}], user=user, course_key=COURSE_BLOCK.id)
    return tabs[0] if isinstance(tabs, tuple) else tabs


def links(user):
    """Whether the tab bar and each of the two instructor dashboards link to the tab."""
    return [
        tab_class().is_enabled(COURSE_BLOCK, user),
        f'href="{TAB_URL}"' in legacy_dashboard(user),
        [tab.get("url") for tab in dashboard_tabs(user)] == [None, TAB_URL],
    ]


class TestLinks:
    def test_staff_get_them_and_they_lead_to_the_framed_page(self, client, staff):
        assert links(staff) == [True] * 3
        tab = tab_class()
        assert (tab.is_dynamic, tab.is_default) == (True, False)
        client.force_login(staff)
        assert b'id="tab-exam_integrity"' in client.get(reverse(tab.view_name, args=[COURSE])).content

    def test_nobody_else_does(self, learner, other_staff):
        researcher = lms.add_role(lms.add_user("researcher"), COURSE, "data_researcher")
        for user in (None, AnonymousUser(), learner, researcher, other_staff):
            assert links(user) == [False] * 3

    def test_a_course_that_the_operator_left_out_has_none(self, staff, settings):
        settings.COLLUSION_EDX_ORGS = ["Oakdale"]
        assert links(staff) == [False] * 3

    def test_a_fault_of_ours_hides_them_and_breaks_no_page(self, staff, settings):
        settings.ROOT_URLCONF = "no.such.module"
        assert links(staff) == [False] * 3

    def test_the_legacy_dashboard_survives_without_our_template(self, staff, settings):
        settings.MAKO_TEMPLATE_DIRS_BASE = settings.MAKO_TEMPLATE_DIRS_BASE[:1]
        assert links(staff) == [True, False, True]


@pytest.mark.parametrize("signal", [signals.USER_RETIRE_LMS_MISC, signals.USER_RETIRE_LMS_CRITICAL])
def test_a_retirement_signal_removes_that_learner_alone(learner, signal):
    classmate = lms.add_user("classmate")
    for user in (learner, classmate):
        send(submission(user))
    lms.retire(learner, signal)
    assert set(Entry.objects.exclude(learner="").values_list("learner", flat=True)) == {str(classmate.id)}
