"""Keeps when beat last ran and an event last came."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("collusion_edx", "0007_identities"),
    ]

    operations = [
        migrations.CreateModel(
            name="Pulse",
            fields=[
                ("name", models.CharField(max_length=16, primary_key=True, serialize=False)),
                ("at", models.FloatField()),
            ],
        ),
    ]
