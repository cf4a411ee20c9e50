"""Drops what snapshots and the lines' members have replaced."""

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("collusion_edx", "0010_record_contents")]

    operations = [
        migrations.RemoveField("member", "invitation"),
        migrations.DeleteModel("Invitation"),
        migrations.RemoveField("historyrecord", "file"),
        migrations.RemoveField("historyrecord", "subject_key"),
        migrations.RemoveField("historyrecord", "subject_name"),
    ]
