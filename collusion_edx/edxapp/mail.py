"""Mail to one user: through edx-ace in an LMS, and otherwise through Django's own backend."""

from __future__ import annotations

import logging
from datetime import timedelta
from typing import Any
from urllib.parse import quote

from django.core.mail import EmailMessage
from django.utils import timezone

from .courses import available
from .people import Contact

log = logging.getLogger(__name__)

# The tracking log gets this name with the recipient's id, so it says nothing, and all our mail shares it.
MESSAGE_TYPE = "notice"
RETRY_FOR = timedelta(seconds=20)  # ACE sleeps between tries, and a member of staff may be waiting.


class MailNotSent(Exception):
    """The site's mail service did not take the message. The log has the cause."""


def send_mail(to: Contact, subject: str, body: str) -> None:
    """Sends plain text, which the caller has written in `to.language`. Raises MailNotSent."""
    subject = " ".join(subject.split())
    try:
        sent = _through_ace(to, subject, body) if available() else _through_django(to, subject, body)
    except Exception as error:  # Each channel raises errors of its own.
        log.exception("Could not send a message.")
        raise MailNotSent from error
    if not sent:
        log.error("A message was dropped: a policy denied it, or its channel is missing or failed.")
        raise MailNotSent


def _through_django(to: Contact, subject: str, body: str) -> bool:
    return bool(EmailMessage(subject, body, to=[f"{quote(to.username or to.key, safe='')}@learners.invalid"]).send())


def _through_ace(to: Contact, subject: str, body: str) -> bool:
    """ACE swallows most errors, so only its signal tells that a channel took the message."""
    from edx_ace import Recipient, ace
    from edx_ace.signals import ACE_MESSAGE_SENT
    from eventtracking import tracker
    from openedx.core.djangoapps.ace_common.message import BaseMessageType

    kind = BaseMessageType(app_label="collusion_edx", name=MESSAGE_TYPE, expiration_time=timezone.now() + RETRY_FOR)
    kind.options["transactional"] = True
    message = kind.personalize(Recipient(int(to.key), to.email), to.language, {"subject": subject, "body": body})
    taken = set()

    def on_sent(message: dict[str, Any], **_others: Any) -> None:
        taken.add(message["uuid"])

    events = tracker.get_tracker()
    ACE_MESSAGE_SENT.connect(on_sent)
    try:
        # The event would carry the context of this request, whose path names the case.
        with events.context(MESSAGE_TYPE, dict.fromkeys(events.resolve_context(), "")):
            ace.send(message)
    finally:
        ACE_MESSAGE_SENT.disconnect(on_sent)
    return str(message.uuid) in taken
