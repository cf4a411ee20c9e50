"""Who is who across imports and courses: the user ids and student ids that have come with each name."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from django.db.models import Exists, F, OuterRef, Q

from collusion_edx import edxapp
from collusion_edx.analysis.inputs import Learner
from collusion_edx.batching import VALUES_PER_QUERY, batches, having
from collusion_edx.models import Account, Course, Entry, StudentId
from collusion_edx.records.facts import Answered, Fact, Source
from collusion_edx.records.identity import Directory, directory_for, has_id_and_name, masquerades
from collusion_edx.records.keys import name_key, user_id, with_student_id
from collusion_edx.records.ledger import Ledger

from .entries import ledger_in


def add(directory: Directory) -> None:
    """A new pair may unmask a stored submission, so the courses that have its id or name are scanned again."""
    stored = _find((), {account.username for account in directory})
    new = {account: sent for account, sent in directory.items() if account not in stored or sent > stored[account]}
    rows = [Account(learner=one.key, username=one.username, sent_request=sent) for one, sent in new.items()]
    Account.objects.bulk_create(rows, batch_size=VALUES_PER_QUERY // 3, ignore_conflicts=True)
    entries = Entry.objects.values_list("course", flat=True).distinct()
    affected = having(entries, learner={one.key for one in new}, username={one.username for one in new})
    for course_id in sorted(set(affected)):
        Course.objects.filter(key=course_id).update(revision=F("revision") + 1)


def add_student_ids(course: Course, ids: Sequence[StudentId]) -> None:
    for one in ids:
        one.course = course
    StudentId.objects.bulk_create(ids, batch_size=VALUES_PER_QUERY // 4)


def about(accounts: Iterable[Learner]) -> Directory:
    return directory_for(accounts, _find) if Account.objects.exists() else {}


def own_names(key: str) -> set[str]:
    """The usernames that are stored with a user id, but for those of staff who viewed a course as that user."""
    ledger = ledger_in(Entry.objects.filter(learner=key))
    fake, known = masquerades(ledger, about([Learner(key, ""), *ledger.accounts]))
    unmasked = {one.username for one in ledger.take(fake).pruned().accounts}
    own = {one.username for one in ledger.take(~fake).pruned().accounts}
    own |= {one.username for one in known if one.key == key} - unmasked
    # A name may also have passed to another user.
    return own - {one.username for one in known if one.key != key} - {""}


def confirm(learners: Iterable[Learner]) -> None:
    """Notes which of them are this LMS's own users, while their names still show it. Files may be from another site."""
    if confirmed := edxapp.own_users(list(filter(has_id_and_name, learners))):
        noted = having(Account.objects.filter(on_platform=True), learner=[one.key for one in confirmed])
        for one in set(confirmed) - {Learner(row.learner, row.username) for row in noted}:
            Account.objects.update_or_create(
                {"on_platform": True}, learner=one.key, username=one.username, sent_request=True
            )


def named_now(learner: Learner) -> Learner:
    """Under their present username, if they are a user of this LMS who has been renamed."""
    now = edxapp.present_username(learner.key)
    if now is None or now.casefold() == learner.username.casefold():
        confirm([learner])
        return learner
    theirs = {"learner": learner.key, "username": learner.username}
    confirmed = Account.objects.filter(on_platform=True, **theirs).exists()
    return Learner(learner.key, now) if confirmed or recorded_here(**theirs) else learner


def is_local(course_id: str, key: str) -> bool:
    """Files may be from another site, whose user 1010 is not ours. Under another name, ours must have studied here."""
    number = user_id(key)
    if number is None or not edxapp.available():
        return True
    return edxapp.was_studied(course_id, number) or recorded_here(course=course_id, learner=key)


def namesakes(course_id: str, bearers: Collection[Learner], ledger: Ledger[Fact], known: Directory) -> set[Learner]:
    """Of accounts that bear someone's username beside another id, those that are people in their own right.

    The rest are masquerades: that someone viewed the course as the learner who has the id.
    """
    if not (bearers := list(filter(has_id_and_name, bearers))):
        return set()
    unmasked = set(ledger.take(masquerades(ledger, known)[0]).pruned().accounts)

    def has_the_name(one: Learner) -> bool:
        now = edxapp.present_username(one.key)
        if now and named_now(one).username.casefold() == now.casefold():
            return True
        if one in unmasked or (now and is_local(course_id, one.key)):
            return False
        names = {other.username for other in (*ledger.accounts, *known) if other.key == one.key}
        return known.get(one, False) or names <= {one.username, ""}

    return set(filter(has_the_name, bearers))


def stored_namesakes(keys: Collection[str], names: Collection[str]) -> defaultdict[str, set[Learner]]:
    """By course, the other learners who are stored under the usernames of the users who have these keys."""
    bearers, found = defaultdict(set), defaultdict[str, set[Learner]](set)
    others = Entry.objects.filter(username__in=names).exclude(learner__in=keys)
    for course_id, key, name in others.values_list("course", "learner", "username").distinct():
        bearers[course_id].add(Learner(key, name))
    for course_id, accounts in bearers.items():
        ledger = ledger_in(Entry.objects.filter(course=course_id, learner__in={*keys, *(one.key for one in accounts)}))
        found[course_id] = namesakes(course_id, accounts, ledger, about(ledger.accounts))
    return found


def recorded_here(**columns: str) -> bool:
    """Whether this LMS itself gave one of the answers that have these values, and no file that may be another's."""
    facts = ledger_in(Entry.objects.filter(**columns)).facts
    return any(type(one) is Answered and one.source in (Source.LIVE, Source.LMS_HISTORY) for one in facts)


def with_stored_names(
    course_id: str, parts: Sequence[Ledger[Fact]], read: Mapping[str, tuple[str, str]]
) -> tuple[list[Ledger[Fact]], list[StudentId]]:
    """The parts with the usernames that earlier imports gave their student ids, and the ids to store, without a course.

    `read` has each student id's name and username in these files.
    """
    present = {one.username for part in parts for one in part.accounts if user_id(one.key) is None}
    read = {given: names for given, names in read.items() if names[1] in present}
    if not read:
        return list(parts), []
    here = {row.student_id: row for row in StudentId.objects.filter(course__key=course_id)}
    namesakes = defaultdict(list)
    for row in having(StudentId.objects.all(), name={name for name, _ in read.values()}):
        namesakes[row.name].append(row)
    names_here = {row.name for row in here.values()}
    stored = {}
    for given, (name, username) in read.items():
        same = [row for row in namesakes[name] if row.student_id == given]
        if not same and given in here and name in names_here:
            continue  # Both are known, of different learners: the ids only number the rows of each file.
        if same or given in here:
            stored[username] = (here[given] if given in here else same[0]).username
        # One table may have the number and another the address.
        elif any(("@" in row.student_id) == ("@" in given) for row in namesakes[name]):
            stored.setdefault(username, with_student_id(name, given))

    def as_stored(account: Learner) -> Learner:
        name = stored.get(account.username)
        return Learner(name_key(name), name) if name and user_id(account.key) is None else account

    return [replace(part, accounts=tuple(map(as_stored, part.accounts))) for part in parts], [
        StudentId(student_id=given, name=name, username=stored.get(username, username))
        for given, (name, username) in read.items()
        if given not in here
    ]


def forget(keys: Collection[str], names: Collection[str]) -> None:
    # With another id, a name that sent a request is another person's.
    Account.objects.filter(Q(learner__in=keys) | Q(username__in=names, sent_request=False)).delete()
    StudentId.objects.filter(Q(name__in=names) | Q(username__in=names)).delete()


def forget_idle() -> None:
    """After a course was removed: the pairs that bear on no entry any more."""
    by_key, by_name = (Entry.objects.filter(**{name: OuterRef(name)}) for name in ("learner", "username"))
    idle = Account.objects.filter(~Exists(by_key), ~Exists(by_name))
    for ids in batches(list(idle.values_list("id", flat=True))):
        Account.objects.filter(id__in=ids).delete()


def _find(keys: Collection[str], names: Collection[str]) -> Directory:
    rows = having(Account.objects.values_list("sent_request", "learner", "username"), learner=keys, username=names)
    return {Learner(key, name): sent for sent, key, name in sorted(rows)}
