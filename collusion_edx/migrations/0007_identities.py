"""Keeps what tells a renamed learner from a namesake."""

import django.db.models.deletion
from django.db import migrations, models

import collusion_edx.models.fields


class Migration(migrations.Migration):
    dependencies = [
        ("collusion_edx", "0006_site"),
    ]

    operations = [
        migrations.AddField(
            model_name="account",
            name="on_platform",
            field=models.BooleanField(default=False),
        ),
        migrations.CreateModel(
            name="StudentId",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("student_id", collusion_edx.models.fields.ExactTextField()),
                ("name", collusion_edx.models.fields.ExactTextField(db_index=True, max_length=255)),
                ("username", collusion_edx.models.fields.ExactTextField(max_length=255)),
                ("course", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="collusion_edx.course")),
            ],
        ),
    ]
