"""Drops the stored SMC and MAD matrices. The next scan stores what they rest on, which is far smaller."""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.models import F


def drop_matrices(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    courses, blobs = (
        apps.get_model("collusion_edx", name).objects.db_manager(schema_editor.connection.alias)
        for name in ("Course", "Blob")
    )
    matrices = blobs.filter(name="matrices")
    for course in list(matrices.values_list("course", flat=True).distinct()):
        courses.filter(pk=course).update(revision=F("revision") + 1, fingerprint="")
        matrices.filter(course=course).only("id").delete()


class Migration(migrations.Migration):
    dependencies = [("collusion_edx", "0014_member_traces")]

    operations = [migrations.RunPython(drop_matrices, drop_matrices, atomic=True)]
