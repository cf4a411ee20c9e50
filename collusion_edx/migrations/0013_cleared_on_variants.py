"""Adds the randomised questions that a member had answered to those on which they were cleared.

Formats 1 and 2 compared two learners only where they had the same variant. Scans now compare the others too, and
those old answers must not pass for new evidence.
"""

import json
import zlib

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from msgspec import msgpack

ANSWERED = 1
NO_VARIANT = -1


def add_randomised_questions(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    members, entries = (
        apps.get_model("collusion_edx", name).objects.db_manager(schema_editor.connection.alias)
        for name in ("Member", "Entry")
    )
    cleared = members.filter(cleared_on__isnull=False)
    for row in cleared.values("id", "learner", "case__course__key", "cleared_on", "decided_at"):
        theirs = entries.filter(learner=row["learner"], course=row["case__course__key"], kind=ANSWERED)
        if row["decided_at"]:
            theirs = theirs.exclude(time__gt=row["decided_at"].timestamp())
        known = set(msgpack.decode(zlib.decompress(bytes(row["cleared_on"])[1:])))
        for body in theirs.values_list("body", flat=True):
            _kind, item, _answer, _mark, variant, *_rest = json.loads(body.partition("\n")[0])
            if variant != NO_VARIANT:
                known.add(item)
        members.filter(id=row["id"]).update(cleared_on=b"\x01" + zlib.compress(msgpack.encode(sorted(known)), 1))


class Migration(migrations.Migration):
    dependencies = [("collusion_edx", "0012_appeals")]

    operations = [migrations.RunPython(add_randomised_questions, migrations.RunPython.noop, atomic=True)]
