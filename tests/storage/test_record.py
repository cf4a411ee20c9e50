"""What people decided, wrote or were shown never changes or vanishes."""

from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection, transaction
from django.template import Template
from django.utils import timezone, translation
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from msgspec.structs import replace

from collusion_edx import api
from collusion_edx.analysis.cases import Case
from collusion_edx.api import Happening, Learner, MemberState, Status
from collusion_edx.errors import InputError
from collusion_edx.models import Course, Entry, HistoryRecord
from collusion_edx.report.names import without_names
from collusion_edx.report.review_words import steps
from collusion_edx.review import STATEMENTS
from collusion_edx.storage.cases.following import Scope, follow, rename
from tests import lms
from tests.lms import COURSE
from tests.storage.cases import (
    DUE,
    current,
    decide,
    file,
    finding,
    happenings,
    invite,
    learner,
    member,
    names,
    outcome,
    printed,
    raise_case,
    refer,
    rescan,
    states,
)
from tests.storage.helpers import ADA, BEN, click, small_course, tables_holding

pytestmark = pytest.mark.usefixtures("scan_without_cases")


def statement(number, letter, text):
    api.enter_statement(COURSE, number, member(number, letter).id, text, by=ADA)


ACTS = {
    "invitation": lambda: invite(1, "a"),
    "statement": lambda: statement(1, "a", "Not me."),
    "outcome": lambda: outcome(1, "a", MemberState.UPHELD),
    "referral": lambda: refer(1, "a"),
    "dismissal": lambda: decide(1, Status.DISMISSED),
}


@pytest.mark.parametrize("act", ACTS)
def test_the_first_act_freezes_the_evidence(act):
    rescan("ab")
    ACTS[act]()
    frozen = file(1).wordings
    rescan("ab", once_in=1e7)
    assert frozen["en"].summary
    assert file(1).wordings == frozen
    rescan()
    assert (file(1).wordings, file(1).supported, round(file(1).evidence.once_in)) == (frozen, False, 1000)
    assert "a" in [row[3] for row in api.export_members([COURSE], by=ADA)]


def test_a_case_that_was_dismissed_after_a_hearing_keeps_its_names_when_it_lapses():
    rescan("ab")
    statement(1, "a", "We share a tutor.")
    decide(1, Status.DISMISSED)
    rescan()
    assert states(1) == {"a": "cleared", "b": "cleared"}
    assert "Statement by a, written down by staff" in printed(1)


def test_no_later_version_changes_what_was_frozen(monkeypatch):
    rescan("ab")
    (invited,) = invite(1, "a")

    def shown():
        return printed(1).partition("Written by")[0], api.get_letter(invited.token).copy.wordings

    english = shown()
    with translation.override("es"):
        spanish = printed(1)
    render = Template.render

    def reworded(template, context):
        return "Other words." if "/kinds/" in (template.name or "") else render(template, context)

    monkeypatch.setattr(Template, "render", reworded)
    assert shown() == english
    with translation.override("es"):
        assert printed(1) == spanish != english[0]
    rescan("ab", "cd")
    assert "Other words." in printed(2)


def test_a_later_referral_adds_its_evidence_and_keeps_what_the_learner_answered():
    rescan("ab")
    (invited,) = invite(1, "a")
    rescan("ab", once_in=1e7)
    refer(1, "ab")
    assert [(round(one.evidence.once_in), one.superseded) for one in (file(1), *file(1).further)] == [
        (1_000_000, False),
        (1000, True),
    ]
    assert round(api.get_letter(invited.token).copy.evidence.once_in) == 1000


@pytest.mark.parametrize("afterwards", [("ab", "cd"), ("ab",), ("cd",)])
def test_a_merger_of_one_scan_leaves_nothing_in_the_other_pairs_file(afterwards):
    rescan("ab", "cd")
    refer(1, "ab")
    refer(2, "cd")
    rescan("abcd")
    rescan(*afterwards)
    api.add_note(COURSE, 1, "A medical note.", by=ADA)
    api.add_note(COURSE, 2, "A family matter.", by=ADA)
    assert [states(1), states(2)] == [dict.fromkeys(pair, "referred") for pair in ("ab", "cd")]
    assert [[note in printed(number) for note in ("medical", "family")] for number in (1, 2)] == [
        [True, False],
        [False, True],
    ]


def test_the_file_of_two_referred_cases_that_merge_holds_all_four():
    rescan("ab", "cd")
    refer(1, "ab")
    refer(2, "cd")
    lines = HistoryRecord.objects.exclude(actor_key="").count()
    rescan("abcd")
    for number in (1, 2):
        assert {names(one.evidence.members) for one in (file(number), *file(number).further)} == {"ab", "cd"}
        assert [one.standing.label for one in file(number).members] == ["referred"] * 4
    assert HistoryRecord.objects.exclude(actor_key="").count() == lines


def test_the_history_says_who_joined_and_who_left_and_a_file_names_only_its_own():
    rescan("abc")
    rescan("abd")
    refer(1, "ab")
    told = [step.text for step in steps(api.get_case(COURSE, 1).history)]
    assert told[1:3] == ["Joined the case: d", "Left the case: c"]
    assert "Left the case" not in printed(1)


def test_reopening_keeps_the_referral_of_a_member_who_was_upheld():
    rescan("ab")
    refer(1, "ab")
    outcome(1, "a", MemberState.UPHELD)
    decide(1, Status.OPEN)
    assert [member(1, letter).standing.referred for letter in "ab"] == [True, False]


def test_the_referral_of_someone_who_was_invited_first_is_counted():
    rescan("ab")
    invite(1, "a")
    refer(1, "a")
    head, *rows = api.export_table(COURSE, "cases", by=ADA)
    assert [(row[head.index("state")], row[head.index("referred")]) for row in rows] == [
        ("invited", True),
        ("to_review", False),
    ]
    (totals,) = api.get_site([COURSE]).totals.values()
    assert totals == {"invited": 1, "referred": 1, "to_review": 1, "total": 2}


def test_only_the_token_tells_a_repeat():
    rescan("ab")
    for once, note in (("1", "Phoned."), ("1", "Phoned."), ("2", "Phoned."), ("2", "After Back, other words.")):
        api.add_note(COURSE, 1, note, by=ADA, once=once)
    assert [line.note for line in file(1).history[1:]] == ["Phoned.", "Phoned.", "After Back, other words."]


def test_members_can_be_cleared_again_after_a_split():
    rescan("abcde")
    outcome(1, "de", MemberState.CLEARED, once="1")
    outcome(1, "de", MemberState.TO_REVIEW, once="2")
    rescan("abc", "de")
    assert outcome(2, "de", MemberState.CLEARED, once="3")
    assert states(2) == {"d": "cleared", "e": "cleared"}


def test_a_case_is_ones_own_under_a_name_in_any_letter_case_and_never_by_a_name_that_reads_as_an_id():
    rescan("Ab", "cd", key=lambda letter: letter if letter in "Ab" else learner(letter).key)
    assert api.own_cases(api.Actor("5", "a"), [COURSE]) == {COURSE: {1}}
    assert api.own_cases(api.Actor("5", learner("c").key), [COURSE]) == {}


def test_a_case_stays_ones_own_while_its_file_has_earlier_evidence_of_one():
    rescan("abcde")
    invite(1, "a")
    rescan("abc", "de")
    invite(1, "a")
    former = api.Actor(learner("d").key, "d")
    with pytest.raises(api.OwnCase):
        file(1, by=former)


def test_a_members_other_cases_leave_out_the_readers_own():
    rescan("ab", "bc")
    assert api.get_case(COURSE, 1, by=ADA).other_cases == {learner("b").key: [2]}
    assert api.get_case(COURSE, 1, by=api.Actor(learner("c").key, "c")).other_cases == {}


@pytest.mark.parametrize(
    ("then", "now", "state"),
    [("q{}#7", "q{}", "cleared"), ("q{}", "q{}#7", "cleared"), ("Essay #1{}", "Essay #2{}", "to_review")],
)
def test_a_question_is_not_new_because_its_variants_are_split_or_pooled(then, now, state):
    rescan("ab", question=then)
    decide(1, Status.DISMISSED)
    rescan("ab", question=now)
    assert states(1) == {"a": state, "b": state}


@pytest.mark.parametrize(("seconds", "state"), [(0, "cleared"), (1e9, "to_review")])
def test_after_the_upgrade_old_answers_to_different_variants_are_no_new_evidence(seconds, state):
    rescan("ab", weights=(5,))
    decide(1, Status.DISMISSED)
    for seed_number, one in enumerate(map(learner, "ab")):
        record = click(learner=one.key, username=one.username, seconds=seconds)
        api.record(replace(record, facts=(replace(record.facts[0], item="q1", variant=seed_number),)))
    migration = import_module("collusion_edx.migrations.0013_cleared_on_variants")
    migration.add_randomised_questions(apps, SimpleNamespace(connection=connection))
    rescan("ab", weights=(5, 5))
    assert states(1) == {"a": state, "b": state}


def test_raising_a_dismissed_case_again_reopens_it():
    raise_case("ab")
    decide(1, Status.DISMISSED)
    assert raise_case("ba") == 1
    assert (current(), states(1)) == ({1: ("ba", Status.OPEN)}, {"a": "to_review", "b": "to_review"})
    assert happenings(1) == [Happening.RAISED, Happening.DECIDED, Happening.RAISED]


@pytest.mark.parametrize("username", ["not", "mark", "copy", "quite"])
def test_retiring_someone_else_changes_no_word(username):
    rescan("ab")
    statement(1, "a", words := "I did not copy, and my mark is quite my own.")
    refer(1, "ab")
    api.record(click(username=username))
    api.retire(7, username)
    assert words in printed(1)


@pytest.mark.parametrize(
    ("name", "written", "left"),
    [
        ("zed", "See ZED_essay.pdf", "See […]_essay.pdf"),
        ("zed", "我和zed一起学习", "我和[…]一起学习"),
        ("王伟", "我和王伟一起学习", "我和[…]一起学习"),
        ("zed", "Amazed, zed2 and zed_lopez asked zed.", "Amazed, zed2 and zed_lopez asked […]."),
        ("mark", "My mark is not from Mark.", "My mark is not from […]."),
    ],
)
def test_a_name_is_struck_wherever_it_is_a_name(name, written, left):
    assert without_names(written, [name], others=["zed_lopez"]) == left


def test_a_letter_that_is_going_out_does_not_bring_a_retired_name_back():
    rescan("ab")
    rename(Course.objects.get(), {learner("a").key: Learner(learner("a").key, "soon_gone")})
    (invited,) = invite(1, ["soon_gone"])
    api.retire(int(invited.learner.key), "soon_gone")
    with pytest.raises(api.NotFound):
        api.note_mail(invited.token, sent=True)
    assert not tables_holding("soon_gone")


def test_retiring_a_user_spares_another_sites_learner_of_the_same_id(log):
    lms.add_course()
    theirs = small_course().groups[0][0]
    api.import_files([log])
    api.scan_course(COURSE)
    number = next(view.number for view in api.get_course(COURSE).cases if theirs in view.learners)
    statement(number, theirs.username, "From another site.")
    entries = Entry.objects.count()
    api.retire(int(theirs.key), "local_user")
    api.scan_course(COURSE)
    assert (Entry.objects.count(), "From another site." in printed(number)) == (entries, True)
    Entry.objects.filter(learner=theirs.key).delete()
    api.import_files([log])
    assert Entry.objects.count() == entries


def test_retirement_finds_the_earlier_name_of_a_user_who_studied_the_course(log):
    lms.add_course()
    earlier = small_course().groups[0][0]
    user = lms.add_user("new_name", id=int(earlier.key))
    lms.save_state(user, COURSE, lms.usage_key("problem", "q1"), {}, timezone.now())
    api.import_files([log])
    api.retire(user.pk, "new_name")
    assert not tables_holding(earlier.username)


@pytest.mark.parametrize("step", ["invited", "overdue", "replied", "heard", "referred"])
def test_a_course_is_held_until_everyone_who_was_invited_or_referred_has_an_outcome(step, wait):
    rescan("ab")
    if step in ("heard", "referred"):
        ACTS["statement" if step == "heard" else "referral"]()
    elif (invited := invite(1, "a")) and step == "replied":
        api.reply(invited[0].token, "Still unread.")
    wait(days=0 if step == "invited" else 9000)
    with pytest.raises(InputError, match="no outcome yet"):
        api.purge_course(COURSE)
    assert api.sweep() == []
    outcome(1, "a", MemberState.CLEARED)
    wait(days=9000)
    assert api.sweep() == [COURSE]


class Term(RuleBasedStateMachine):
    """Scans that regroup six learners at will, with everything that people do between them.

    Each text is unique, and each scan's strength too, so that a frozen sentence tells which scan it is of.
    """

    groups = st.sampled_from(
        ["ab cd", "abcd", "ab cd ef", "abc def", "abcdef", "abc", "cd", "ab", "bcde", "ab acd", ""]
    )
    picks = st.integers(0, 11)

    def __init__(self):
        super().__init__()
        self.transaction = transaction.atomic()
        self.transaction.__enter__()
        self.course = Course.objects.get()
        # Two are known by name alone, until an import gives their ids.
        self.people = {
            one: Learner(f"{one}_at_first" if one in "ad" else str(ord(one)), f"{one}_at_first") for one in "abcdef"
        }
        self.count, self.scans = 0, 0
        self.written = {}  # By text: whose it is.
        self.sentences = {}  # By learner: those that their file has held since an act on them.
        self.standings = {}  # By a member's id: whose it is, and the warning or upheld case that no scan may end.
        self.letters = {}  # By token: whose it is, and the copy as it was sent.

    def teardown(self):
        transaction.set_rollback(True)
        self.transaction.__exit__(None, None, None)

    def seats(self):
        course, letter_of = api.get_course(COURSE), {one.key: letter for letter, one in self.people.items()}
        views = sorted(course.cases + course.past_cases, key=lambda view: view.number)
        return [(view, one, letter_of[one.learner.key]) for view in views for one in view.members + view.former_members]

    def text(self, *letters):
        self.count += 1
        self.written[text := f"[text {self.count}]"] = set(letters)
        return text

    @initialize(groups=groups)
    def first_scan(self, groups):
        self.scan(groups or "ab cd", False)

    @rule(groups=groups, new_exam=st.booleans())
    def scan(self, groups, new_exam):
        self.scans += 1
        found = ([self.people[one] for one in group if one in self.people] for group in groups.split())
        weights, once_in = (5,) * (2 + new_exam * self.scans), 1000 * self.scans
        cases = [Case.of([finding(members, weights, once_in)]) for members in found if len(members) > 1]
        scope = Scope(frozenset(one.key for one in self.people.values()), frozenset({"exam"}))
        follow(self.course, cases, scope, timezone.now())

    @rule(
        pick=picks,
        what=st.sampled_from(["invite", "statement", "refer", "note", "tell", "appeal", *MemberState, *Status]),
    )
    def act(self, pick, what):
        if not (seats := self.seats()) or what in (MemberState.INVITED, MemberState.REPLIED):
            return
        view, one, letter = seats[pick % len(seats)]
        whole = isinstance(what, Status)
        text = self.text(*([who for other, _, who in seats if other is view] if whole else letter))
        try:
            self.carry_out(what, view, one, letter, text)
        except InputError:
            del self.written[text]
        for other, now, who in self.seats():
            if other.number == view.number and now.frozen and (now.id == one.id or whole):
                own = HistoryRecord.objects.filter(members=now.id, snapshot__isnull=False).values_list("id", flat=True)
                frozen = {file(view.number, referral=line).wordings["en"].summary for line in own}
                self.sentences.setdefault(who, set()).update(frozen)

    def carry_out(self, what, view, one, letter, text):
        at, act = (COURSE, view.number), {"by": ADA, "seen": view.revision}
        if write := {"invite": api.invite, "tell": api.tell_outcome}.get(what):
            token = write(*at, {one.id: text}, DUE, **act)[0].token
            self.letters[token] = letter, api.get_letter(token).copy.wordings
        elif what == "appeal" and one.standing.appeal == "waiting":
            assert api.decide_appeal(*at, one.id, "upheld", note=text, by=BEN, seen=view.revision)
        elif enter := {"appeal": api.enter_appeal, "statement": api.enter_statement}.get(what):
            enter(*at, one.id, text, by=ADA)
        elif what == "refer":
            assert api.refer(*at, [one.id], note=text, **act)
        elif what == "note":
            api.add_note(*at, text, members=[one.id], **act)
        elif isinstance(what, Status):
            assert api.decide(*at, what, note=text, **act)
        else:
            assert api.set_outcome(*at, [one.id], what, note=text, **act)
            self.standings[one.id] = letter, what

    @precondition(lambda self: self.letters)
    @rule(pick=picks, send=st.sampled_from([api.reply, api.appeal]))
    def reply(self, pick, send):
        token = list(self.letters)[pick % len(self.letters)]
        send(token, self.text(self.letters[token][0]))

    @rule(letter=st.sampled_from("abcdef"))
    def import_with_an_id_and_a_new_name(self, letter):
        if old := self.people.get(letter):
            self.count += 1
            new = self.people[letter] = Learner(str(ord(letter)), f"name_{self.count}_{letter}")
            api.import_records([click(learner=new.key, username=new.username, seconds=self.count)])
            rename(self.course, {old.key: new})

    @precondition(lambda self: self.count > 5)
    @rule(letter=st.sampled_from("abcdef"))
    def retire(self, letter):
        if gone := self.people.pop(letter, None):
            api.retire(ord(letter), gone.username)
            assert not tables_holding(gone.username)
            assert not tables_holding(f"{letter}_at_first")
            for text in [text for text, whose in self.written.items() if whose == {letter}]:
                assert not tables_holding(text)
            self.written = {text: whose - {letter} for text, whose in self.written.items() if whose != {letter}}
            self.sentences.pop(letter, None)
            self.letters = {token: sent for token, sent in self.letters.items() if sent[0] != letter}
            self.standings = {row: one for row, one in self.standings.items() if one[0] != letter}

    @invariant()
    def the_record_holds(self):
        seats, course = self.seats(), api.get_course(COURSE)
        letter_of = {one.key: letter for letter, one in self.people.items()}
        histories = [api.get_case(COURSE, view.number).history for view in course.cases + course.past_cases]
        lines = {line.id: line for history in histories for line in history if line.note}
        for text, whose in self.written.items():
            about = [letter_of[one.key] for line in lines.values() if line.note == text for one in line.about]
            assert about, text
            assert sorted(about) == sorted(whose.intersection(about)), text

        held = {letter: set() for letter in self.people}
        for number in {view.number for view, one, _ in seats if one.frozen}:
            filed, here = file(number), {who for view, _, who in seats if view.number == number}
            named = {letter_of.get(one.learner.key) for one in filed.members}
            assert all(self.written[line.note] & named for line in filed.history if line.note)
            later = filed.addendum if filed.referred_at else filed.history
            assert all(self.written[line.note] & here for line in later if line.note)
            for who in here & named:
                held[who] |= {one.wordings["en"].summary for one in (filed, *filed.further) if one.frozen_at}
                held[who] |= {line.note for line in filed.history + filed.addendum}
        assert all(sentences <= held[who] for who, sentences in self.sentences.items())
        spoken = (line for line in lines.values() if line.happening in STATEMENTS)
        assert all(line.note in held[who] for line in spoken for who in self.written[line.note])

        state_of = {one.id: (who, one.standing.state) for _, one, who in seats}
        lasting = (MemberState.WARNED, MemberState.UPHELD)
        assert all(state_of[row] == one for row, one in self.standings.items() if one[1] in lasting)
        for token, (who, sent) in self.letters.items():
            letter = api.get_letter(token)
            assert (letter.learner.key, letter.copy.wordings) == (self.people[who].key, sent)
            assert all(self.written[line.note] == {who} for line in letter.statements)


def test_the_record_holds_through_any_term():
    quick = settings(
        max_examples=8,
        stateful_step_count=25,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(1)(Term), settings=quick)
