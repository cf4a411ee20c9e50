"""A case's forms, filled in as a browser would."""

from collusion_edx import api
from tests import lms

from .courses import form_values, page, url

# The page of each choice, and what is chosen there.
PAGES = {
    **{outcome: ("outcome", {"outcome": outcome}) for outcome in ("cleared", "warned", "upheld")},
    "referred": ("refer", {}),
    "to_review": ("take-back", {}),
    "dismissed": ("dismiss", {}),
    "allowed": ("allow", {}),
    "open": ("reopen", {}),
}


def member_ids(number, usernames=None):
    view = api.get_case(lms.COURSE, number).case
    members = view.members + view.former_members
    return [member.id for member in members if not usernames or member.learner.username in usernames]


def open_step(client, name, number, members=None):
    """`members` are usernames, and by default all."""
    return client.get(url(name, number), {"members": member_ids(number, members)})


def step_form(client, name, number, members=None):
    form = page(open_step(client, name, number, members)).select_one("#step")
    return form["action"], form_values(form) | {"members": member_ids(number, members)}


def take(client, name, number, members=None, **fields):
    address, values = step_form(client, name, number, members)
    return client.post(address, values | fields, follow=True)


def decide(client, number, choice, note="", members=None, **fields):
    if choice == "note":
        values = form_values(page(client.get(url("case", number))).select_one("#note"))
        about = member_ids(number, members) if members else []
        return client.post(url("case", number), values | {"note": note, "members": about}, follow=True)
    if choice == "statement":
        return take(client, "statement", number, members, words=note)
    name, chosen = PAGES[choice]
    return take(client, name, number, members, note=note, **{"unheard": "They did not answer."} | chosen | fields)


def invite(client, number, members, by_mail="on", **fields):
    return take(client, "invite", number, members, by_mail=by_mail, **fields)


def tell(client, number, members, reasons="The answers are too alike.", by_mail="on", **fields):
    return take(client, "tell", number, members, reasons=reasons, by_mail=by_mail, **fields)
