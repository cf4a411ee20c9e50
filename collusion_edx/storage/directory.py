"""The pairs of user id and username that imported logs have shown. They belong to the site, and to no one course."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from django.db.models import Exists, F, OuterRef, Q

from collusion_edx.analysis.inputs import Learner
from collusion_edx.batching import VALUES_PER_QUERY, batches, having
from collusion_edx.models import Account, Course, Entry
from collusion_edx.records.identity import Directory, directory_for, masquerades

from .entries import ledger_of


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


def about(accounts: Iterable[Learner]) -> Directory:
    return directory_for(accounts, _find) if Account.objects.exists() else {}


def own_names(key: str) -> set[str]:
    """The usernames that are stored with a user id, but for those of staff who viewed a course as that user."""
    ledger = ledger_of(Entry.objects.filter(learner=key).values_list("id", "learner", "username", "time", "body"))
    fake, known = masquerades(ledger, about([Learner(key, ""), *ledger.accounts]))
    unmasked = {one.username for one in ledger.take(fake).pruned().accounts}
    own = {one.username for one in ledger.take(~fake).pruned().accounts}
    own |= {one.username for one in known if one.key == key} - unmasked
    # A name may also have passed to another user.
    return own - {one.username for one in known if one.key != key} - {""}


def forget(keys: Collection[str], names: Collection[str]) -> None:
    Account.objects.filter(Q(learner__in=keys) | Q(username__in=names)).delete()


def forget_idle() -> None:
    """After a course was removed: the pairs that bear on no entry any more."""
    by_key, by_name = (Entry.objects.filter(**{name: OuterRef(name)}) for name in ("learner", "username"))
    idle = Account.objects.filter(~Exists(by_key), ~Exists(by_name))
    for ids in batches(list(idle.values_list("id", flat=True))):
        Account.objects.filter(id__in=ids).delete()


def _find(keys: Collection[str], names: Collection[str]) -> Directory:
    rows = having(Account.objects.values_list("sent_request", "learner", "username"), learner=keys, username=names)
    return {Learner(key, name): sent for sent, key, name in sorted(rows)}
