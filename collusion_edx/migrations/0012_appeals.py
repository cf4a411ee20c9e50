"""Outcome letters, appeals, and how long a member has waited."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("collusion_edx", "0011_record_columns")]

    operations = [
        migrations.AddField("member", "waiting_since", models.DateTimeField(null=True)),
        migrations.AddField("member", "told", models.BooleanField(default=False)),
        migrations.AddField("member", "appeal_until", models.DateField(null=True)),
        migrations.AddField("member", "appeal", models.CharField(default="", max_length=16)),
        migrations.AddField("historyrecord", "appeal_until", models.DateField(null=True)),
    ]
