"""The case page's forms, filled in as a browser would."""

from .courses import form_values, page, url


def decide(client, number, choice, note="", members=None, **fields):
    """`members` are usernames, and by default all."""
    form = page(client.get(url("case", number))).select_one("#decision")
    ticked = [box["value"] for box in form.select("[name=members]") if not members or box.parent.strong.text in members]
    sent = form_values(form) | {"choice": choice, "note": note, "members": ticked, **fields}
    return client.post(url("case", number), sent, follow=True)


def invitation_form(client, number, members):
    form = page(decide(client, number, "invite", members=members)).select_one("form:has(textarea)")
    return form["action"], form_values(form) | {"members": [box["value"] for box in form.select("[name=members]")]}


def invite(client, number, members, by_mail="on", **fields):
    address, values = invitation_form(client, number, members)
    return client.post(address, values | {"by_mail": by_mail} | fields, follow=True)
