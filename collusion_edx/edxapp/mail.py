"""Mail to one user: through edx-ace in an LMS, and otherwise through Django's own backend."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from urllib.parse import quote

from django.core.cache import cache
from django.core.mail import EmailMessage
from django.db import connections

from .courses import available
from .people import Contact

log = logging.getLogger(__name__)

MESSAGE_TYPE = "notice"  # A mail service sees this name, so it says nothing, and all our mail shares it.
PATIENCE_SECONDS = 15  # A member of staff may be waiting, and neither the platform nor ACE sets a limit.
STALLED = "collusion_edx.mail_stalled"
STALLED_SECONDS = 60  # For so long after a stall no mail is tried, so that fifty letters do not wait in turn.


class MailNotSent(Exception):
    """The site's mail service did not say that it took the message. The log has the cause."""


def send_mail(to: Contact, subject: str, body: str) -> None:
    """Sends plain text, which the caller has written in `to.language`. Raises MailNotSent."""
    subject = " ".join(subject.split())
    try:
        if available():
            _in_time(_ace_delivery(to, subject, body))
        else:
            EmailMessage(subject, body, to=[f"{quote(to.username or to.key, safe='')}@learners.invalid"]).send()
    except Exception as error:  # Each channel raises errors of its own.
        log.exception("Could not send a message.")
        raise MailNotSent from error


def _ace_delivery(to: Contact, subject: str, body: str) -> Callable[[], object]:
    """The steps of `ace.send`, which would swallow errors, and have the LMS put the recipient into the tracking log."""
    from edx_ace import Recipient, policy, presentation
    from edx_ace.channel import ChannelType, get_channel_for_message
    from openedx.core.djangoapps.ace_common.message import BaseMessageType

    kind = BaseMessageType(app_label="collusion_edx", name=MESSAGE_TYPE)
    kind.options["transactional"] = True
    message = kind.personalize(Recipient(int(to.key), to.email), to.language, {"subject": subject, "body": body})
    if ChannelType.EMAIL not in policy.channels_for(message):
        raise MailNotSent("One of ACE's policies denies it.")
    channel = get_channel_for_message(ChannelType.EMAIL, message)
    return partial(channel.deliver, message, presentation.render(channel, message))


def _in_time(deliver: Callable[[], object]) -> None:
    if cache.get(STALLED):
        raise TimeoutError("The mail service stalled a moment ago.")
    outcome: Future[object] = Future()

    def run() -> None:
        try:
            outcome.set_result(deliver())
        except Exception as error:
            outcome.set_exception(error)
        finally:
            connections.close_all()

    threading.Thread(target=run, daemon=True).start()  # A pool's thread would keep the process from ending.
    try:
        outcome.result(PATIENCE_SECONDS)
    except TimeoutError:
        cache.set(STALLED, True, STALLED_SECONDS)
        raise
