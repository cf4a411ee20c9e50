"""Runs real XBlocks without the platform, with the services and the event context that the LMS gives them."""

import json
from types import SimpleNamespace

from django.test import TestCase
from django.utils import timezone
from eventtracking import tracker
from opaque_keys.edx.keys import UsageKey
from webob.multidict import MultiDict
from xblock.field_data import DictFieldData
from xblock.fields import ScopeIds
from xblock.runtime import NullI18nService
from xblock.test.tools import TestRuntime


class Runtime(TestRuntime):
    resources_fs = None

    def __init__(self, user, fields, *, is_staff=False, signed_in_as=None):
        self.user, self.signed_in_as = user, signed_in_as or user
        self.published = []  # As log lines.
        attributes = {
            "edx-platform.user_id": user.id,
            "edx-platform.username": user.username,
            "edx-platform.user_is_staff": is_staff,
        }
        super().__init__(
            services={
                "field-data": DictFieldData(fields),
                "i18n": NullI18nService(),
                "user": SimpleNamespace(get_current_user=lambda: SimpleNamespace(opt_attrs=attributes)),
                "sandbox": SimpleNamespace(can_execute_unsafe_code=lambda: False, get_python_lib_zip=lambda: None),
                "replace_urls": SimpleNamespace(replace_urls=lambda text: text),
                "cache": SimpleNamespace(),
                "xqueue": SimpleNamespace(),
            }
        )

    def block(self, block_class, usage_key):
        key = UsageKey.from_string(usage_key)
        return self.construct_xblock_from_class(block_class, ScopeIds(self.user.id, key.block_type, key, key))

    def handler_url(self, block, handler_name, *args, **kwargs):
        return f"/handler/{handler_name}"

    def publish(self, block, event_type, event_data):
        if event_type == "grade":
            return
        key = block.scope_ids.usage_id
        context = {
            "user_id": self.user.id,
            "username": self.signed_in_as.username,
            "course_id": str(key.context_key),
            "event_source": "server",
            "ip": "127.0.0.1",
            "module": {"display_name": block.display_name, "usage_key": str(key)},
        }
        line = {"name": event_type, "timestamp": timezone.now(), "data": event_data, "context": context}
        self.published.append(json.dumps(line, default=str))
        with tracker.get_tracker().context("block", context), TestCase.captureOnCommitCallbacks(execute=True):
            tracker.emit(event_type, event_data)


def multiple_choice(keys):
    """A problem with a question for each right answer, from 0 to 3."""
    questions = [
        f"<multiplechoiceresponse><label>Question {number + 1}</label><choicegroup>"
        + "".join(f'<choice correct="{str(option == key).lower()}">Option {option}</choice>' for option in range(4))
        + "</choicegroup></multiplechoiceresponse>"
        for number, key in enumerate(keys)
    ]
    return f"<problem>{''.join(questions)}</problem>"


def problem_block(user, usage_key, xml, *, signed_in_as=None, **fields):
    from xblocks_contrib.problem import ProblemBlock  # Slow to import.

    fields = {"data": xml, "display_name": "Quiz", **fields}
    return Runtime(user, fields, signed_in_as=signed_in_as).block(ProblemBlock, usage_key)


def form(block, choices):
    name = block.scope_ids.usage_id.block_id
    return MultiDict({f"input_{name}_{number + 2}_1": f"choice_{choice}" for number, choice in enumerate(choices)})
