"""Snapshots of evidence, and lines of history that point to their members."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("collusion_edx", "0008_pulse")]

    operations = [
        migrations.CreateModel(
            "Snapshot",
            [
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("case", models.ForeignKey("collusion_edx.caserecord", models.CASCADE)),
                ("frozen_at", models.DateTimeField()),
                ("scanned_at", models.DateTimeField()),
                ("keys", models.BinaryField()),
                ("evidence", models.BinaryField()),
                ("scan", models.BinaryField(null=True)),
                ("wordings", models.BinaryField()),
                ("copies", models.BinaryField()),
            ],
        ),
        migrations.AddField(
            "member", "snapshot", models.ForeignKey("collusion_edx.snapshot", models.SET_NULL, null=True)
        ),
        migrations.AddField(
            "historyrecord", "snapshot", models.ForeignKey("collusion_edx.snapshot", models.SET_NULL, null=True)
        ),
        migrations.AddField("historyrecord", "cites", models.BinaryField(null=True)),
        migrations.AddField(
            "historyrecord", "members", models.ManyToManyField("collusion_edx.member", related_name="lines")
        ),
    ]
