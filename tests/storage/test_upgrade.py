"""The databases that each release wrote, migrated. released/README.md says what they hold."""

import gzip
import json
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from uuid import UUID

import numpy as np
import pytest
from django.apps import apps
from django.core.management import call_command
from django.db import connection, models
from django.db.migrations.executor import MigrationExecutor
from django.utils import translation

from collusion_edx import api
from collusion_edx.analysis.findings import RETIRED
from collusion_edx.models import Blob, Course, Entry, Member
from collusion_edx.report.case_file import case_file_html, copy_html
from collusion_edx.storage.packing import pack
from tests import lms
from tests.dashboard.courses import parsed
from tests.lms import COURSE
from tests.storage.helpers import small_course, small_records

RELEASED = Path(__file__).with_name("released")
LAST_MIGRATION = {1: "0001_initial", 2: "0006_site"}
TABLES = {
    1: "Course Entry Retired Job Blob CaseRecord HistoryRecord Access",
    2: "Course Entry Account Retired Job Blob CaseRecord Invitation Member HistoryRecord Access Subscription",
}
RETIRED_ID, RETIRED_NAME = "1022", "bruno_heathstead"
CASES = {
    1: ({"odile_birchwick", "thea_flintcombe"}, "referred", "Referred after both interviews; café 😀."),
    2: ({"felix_heathdale", "rafael_tarnfold"}, "dismissed", "Dismissed: shared revision notes."),
    3: ({"farah_hollywick", "lars_larkbrook", "omar_tarnmere"}, "allowed", "Allowed: project team."),
    4: ({"mateo_larkstead"}, "referred", "Referred with the timeline."),
    5: ({"ines_heathgate", "sofia_hollyfold", "yusuf_alderdale"}, "open", None),
}
LABELS = {"referred": "referred", "dismissed": "cleared", "allowed": "cleared", "open": "to_review"}


def rows_in(source, model):
    def value(field, stored):
        is_time = isinstance(field, models.DateTimeField) and stored
        return datetime.fromisoformat(stored).replace(tzinfo=UTC) if is_time else stored

    fields = model._meta.concrete_fields
    rows = source.execute(f"SELECT {', '.join(f'`{field.column}`' for field in fields)} FROM {model._meta.db_table}")
    return (model(*map(value, fields, row)) for row in rows)


@pytest.fixture
def upgrade(transactional_db, no_platform, sent, tmp_path):
    """The rows go into the tests' own database at that format, so that MySQL migrates them too."""

    def from_format(version):
        state = "collusion_edx", LAST_MIGRATION[version]
        call_command("migrate", *state, verbosity=0)
        try:
            then = MigrationExecutor(connection).loader.project_state(state).apps
            path = tmp_path / "db.sqlite3"
            path.write_bytes(gzip.decompress((RELEASED / f"format-{version}.sqlite3.gz").read_bytes()))
            with closing(sqlite3.connect(path)) as source:
                for name in TABLES[version].split():
                    model = then.get_model("collusion_edx", name)
                    model.objects.bulk_create(rows_in(source, model), batch_size=1000)
        finally:
            call_command("migrate", "collusion_edx", verbosity=0)

    return from_format


def assert_says_what_it_said(version):
    def missing(sentences, html):
        text = " ".join(parsed(html).get_text(" ").split())
        return [sentence for sentence in sentences if sentence not in text]

    for language, said in json.loads(
        gzip.decompress((RELEASED / f"format-{version}.said.json.gz").read_bytes())
    ).items():
        with translation.override(language):
            for number, sentences in said["files"].items():
                assert missing(sentences, case_file_html(api.get_case_file(COURSE, int(number)), "Science")) == []
            for token, sentences in said["copies"].items():
                assert missing(sentences, copy_html(api.get_letter(UUID(token)).copy, "Science")) == []


def assert_decisions_stand():
    for number, (usernames, status, note) in CASES.items():
        detail = api.get_case(COURSE, number)
        members = detail.case.members + detail.case.former_members
        assert {member.learner.username: member.standing.label for member in members} == dict.fromkeys(
            usernames, LABELS[status]
        )
        assert detail.case.status == status
        written = [(line.note, line.actor.username) for line in detail.history if line.note]
        assert written == ([(note, "staff_one")] if note else [])


def test_all_of_format_1_is_there_before_and_after_the_next_scan(upgrade):
    upgrade(1)
    assert_says_what_it_said(1)
    analysis = api.get_settings(COURSE).analysis
    assert (analysis.false_alarm_rate, analysis.excluded) == (0.005, ("ada_alderstead",))
    assert Entry.objects.count() == 7151
    assert_decisions_stand()
    assert [view.number for view in api.get_course(COURSE).past_cases] == [4]
    assert api.get_case(COURSE, 2).case.members[0].decided_by.username == "staff_one"
    assert [line.kind for line in api.get_access_log(COURSE, 1)].count(api.AccessKind.EXPORTED) == 1

    for number, (usernames, _status, note) in CASES.items():
        file = api.get_case_file(COURSE, number)
        assert (file.frozen_at is not None, file.supported) == (number != 5, number != 4)
        assert all(part in case_file_html(file, "Science") for part in (*usernames, note or ""))
        for position, member in enumerate(file.evidence.members):
            copy = copy_html(file.copy_for(position), "Science") if member != RETIRED else ""
            assert {name for name in usernames if name in copy} == {member.username} - {""}
    referral = api.get_case(COURSE, 1).history[-1]
    assert {one.since for one in Member.objects.filter(case__number=1)} == {referral.at}
    assert {one.since for one in Member.objects.filter(case__number=2)} == {api.get_case(COURSE, 2).history[-1].at}
    frozen = api.get_case_file(COURSE, 1)
    assert (frozen.scan.false_alarm_rate, frozen.scan.learners, frozen.scan.questions) == (0.01, 45, 75)
    assert RETIRED in api.get_case_file(COURSE, 4).evidence.members

    assert api.import_files([RELEASED / "format-1.log.gz"]).added.keys() == {COURSE}
    result = api.scan_course(COURSE)
    assert result.learners == 43
    assert not Entry.objects.filter(models.Q(learner=RETIRED_ID) | models.Q(username=RETIRED_NAME)).exists()
    assert_decisions_stand()
    assert api.get_case_file(COURSE, 1).evidence == frozen.evidence
    assert_says_what_it_said(1)


# By case: its kind and status, each member's state and referral, and what was written, with whom it is about.
FORMAT_2 = {
    1: (
        "shared-answers referred",
        {"carmen_bramdale": "replied referred", "emeka_sedgecombe": "upheld referred", "zofia_brammere": "invited"},
        {
            "We revised from the same notes; más café 😀.": "carmen_bramdale",
            "Said in person: sat in the library.": "emeka_sedgecombe",
            "Two referred after the replies.": "carmen_bramdale emeka_sedgecombe",
            "The committee upheld it.": "emeka_sedgecombe",
        },
    ),
    2: (
        "shared-answers dismissed",
        {"uma_flintgate": "cleared", "zofia_alderholt": "cleared"},
        {"Dismissed: one tutor.": "uma_flintgate zofia_alderholt"},
    ),
    3: (
        "shared-answers open",
        {"mateo_heathholt": "warned", "nils_mossgate": "to_review"},
        {"Warned in writing.": "mateo_heathholt"},
    ),
    4: (
        "shared-answers referred",
        {"nadia_fenncombe": "to_review referred"},
        {"Referred before the retirement.": "nadia_fenncombe"},
    ),
    5: (
        "passed-on referred",
        {"mateo_bramfold": "invited referred", "juno_wrendale": "to_review referred"},
        {"Referred: a second account.": "juno_wrendale mateo_bramfold"},
    ),
    6: (
        "raised open",
        {"xavi_duskbrook": "to_review", "keiko_rowandale": "to_review"},
        {"Raised after a tip.": "keiko_rowandale xavi_duskbrook"},
    ),
}


def assert_format_2_stands():
    for number, (kind_and_status, standings, written) in FORMAT_2.items():
        detail = api.get_case(COURSE, number)
        members = detail.case.members + detail.case.former_members
        assert f"{detail.case.kind} {detail.case.status}" == kind_and_status
        assert {m.learner.username: m.standing.state + " referred" * m.standing.referred for m in members} == standings
        lines = [line for line in detail.history if line.note and line.happening is not api.Happening.INVITED]
        assert [(line.note, " ".join(sorted(one.username for one in line.about))) for line in lines] == [
            *written.items()
        ]
        assert {line.actor.username for line in lines if line.actor} == {"staff_two"}
        file = parsed(case_file_html(api.get_case_file(COURSE, number), "Science")).get_text()
        assert all(file.count(note) == 1 for note in written)
    members = {member.learner.username: member for member in api.get_case(COURSE, 1).case.members}
    assert members["emeka_sedgecombe"].standing.sanction == "Zero on exam 2."
    assert api.get_letter(members["zofia_brammere"].token).due == date(2027, 2, 1)
    assert [line.note for line in api.get_case_file(COURSE, 1).addendum if line.note] == ["The committee upheld it."]
    assert_says_what_it_said(2)


def test_all_of_format_2_is_there_before_and_after_the_next_scan(upgrade):
    upgrade(2)
    analysis = api.get_settings(COURSE).analysis
    assert (analysis.false_alarm_rate, analysis.excluded) == (0.02, ("carmen_elmmere",))
    assert (analysis.teams, api.gets_digest(7)) == ((("ines_brammere", "lars_fennstead"),), True)
    assert Entry.objects.count() == 11_049
    assert_format_2_stands()

    api.import_files([RELEASED / "format-2.log.gz"])
    api.scan_course(COURSE)
    assert not Entry.objects.filter(models.Q(learner="1030") | models.Q(username="yusuf_reedstead")).exists()
    assert_format_2_stands()


def test_matrices_that_were_stored_whole_come_back_with_the_next_beat(transactional_db, sent):
    lms.add_course_of(small_course().attempts)
    api.import_records(small_records())
    api.scan_course(COURSE)
    smc, revision = api.get_matrices(COURSE).smc, Course.objects.values_list("revision", flat=True).get()
    Blob.objects.filter(name="matrices").update(data=pack({"learners": [], "smc": smc, "mad": smc}))
    import_module("collusion_edx.migrations.0015_matrices").drop_matrices(apps, SimpleNamespace(connection=connection))
    assert (api.get_matrices(COURSE), Course.objects.get().revision) == (None, revision + 1)
    assert api.run_changed() == {COURSE: True}
    np.testing.assert_array_equal(api.get_matrices(COURSE).smc, smc)


def test_the_plugin_can_still_be_removed(upgrade):
    upgrade(2)
    try:
        call_command("migrate", "collusion_edx", "zero", verbosity=0)
        assert not [name for name in connection.introspection.table_names() if name.startswith("collusion_edx")]
    finally:
        call_command("migrate", "collusion_edx", verbosity=0)
