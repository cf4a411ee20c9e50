"""What one release stored must open in every later one. Never regenerate these samples: add new ones."""

import json
from base64 import b64decode
from pathlib import Path

import pytest

from collusion_edx import api
from collusion_edx.models import Entry, Retired
from collusion_edx.records import facts
from collusion_edx.storage.entries import decode_fact, ledger_in
from collusion_edx.storage.packing import unpack
from tests.storage.helpers import click

ANSWER = "item answer correct variant source title shown repeat table"
LATER = "retry attempt page widget key edition"
SAMPLES = {
    name: b64decode(text) for name, text in json.loads(Path(__file__).with_name("format-1.json").read_text()).items()
}


def test_settings_of_format_1_open():
    assert unpack(SAMPLES["settings"], api.CourseSettings).analysis.excluded == ("a_teacher",)


def test_a_later_format_is_not_misread():
    with pytest.raises(ValueError, match="later version"):
        unpack(b"\x02" + SAMPLES["settings"][1:], api.CourseSettings)


@pytest.mark.parametrize(
    ("body", "kind", "fields"),
    [
        ('[1,"q","a",1,-1,2,"Q","A",0,0]', facts.Answered, ANSWER),
        ('[2,"q",null,0,7,1,"","",0,9]', facts.Rescored, ANSWER),
        ('[1,"q","a",1,-1,2,"Q","A",0,0,true]', facts.Answered, f"{ANSWER} retry"),
        ('[2,"q",null,0,7,1,"","",0,9,false]', facts.Rescored, f"{ANSWER} retry"),
        ('[3,"problem"]', facts.Wiped, "problem"),
        ('[4,2,"video"]', facts.Acted, "action target"),
        ("[5,0.5,null]", facts.Graded, "percent passed"),
        ('[6,"q","exam","Exam",false]', facts.Placed, "item exam title guessed"),
        ('[7,1,"problem","exam",30]', facts.Hinted, "clue subject link seen"),
        ('[1,"q","a",1,-1,2,"Q","A",0,0,false,2,"unit",1,"b",3]', facts.Answered, f"{ANSWER} {LATER}"),
        ("[5,0.5,null,2]", facts.Graded, "percent passed edition"),
        ('[8,"problem"]', facts.AskedForAnswer, "problem"),
        ('[9,"exam","Exam",12.5]', facts.SatExam, "exam title end"),
        ("[10]", facts.WentUnsaved, ""),
        ('[12,"problem","files"]', facts.Unread, "problem work"),
        ('[11,"e/q1","e/p","p",9]', facts.PartOf, "item problem title table"),
    ],
)
def test_entries_keep_their_layout(body, kind, fields):
    assert decode_fact(body) == kind(**dict(zip(fields.split(), json.loads(body)[1:], strict=True)))


def test_digests_never_change(db):
    api.record(click())
    assert Entry.objects.get().digest == "93eb77c1546d2570bb6bae13f2c08546"
    api.retire(7)
    assert Retired.objects.filter(digest="aa80fe44f4d64865e5d4db8074af57c2").exists()


@pytest.mark.parametrize(
    "body",
    [
        '[1,"q1","a\\nb",1,-1,3]\n[1,"q2",null,0,-1,3]\n[12.5,null]',
        "\neAGLNtRRKjRU0lFKjMlLUtIx1NE11DGO5YoGCRsp6eSV5uToGMAFjfRMwUKxAHMXDeA=",
    ],
)
def test_a_tables_attempts_in_one_entry_open(db, body):
    Entry.objects.create(digest="0", course="c", learner="7", username="sam", kind=1, body=body, pending=False)
    ledger = ledger_in(Entry.objects.all())
    assert [(who.key, fact.answer, str(time)) for who, fact, time in ledger.rows()] == [
        ("7", "a\nb", "12.5"),
        ("7", None, "nan"),
    ]
