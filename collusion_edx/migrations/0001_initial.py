import django.db.models.deletion
from django.db import migrations, models

import collusion_edx.models.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Access",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.PositiveIntegerField(null=True)),
                ("kind", models.CharField(max_length=16)),
                ("at", models.DateTimeField()),
                ("actor_key", collusion_edx.models.fields.ExactTextField(db_index=True, max_length=255)),
                ("actor_name", collusion_edx.models.fields.ExactTextField(max_length=255)),
                ("detail", collusion_edx.models.fields.ExactTextField(default="")),
            ],
            options={
                "verbose_name_plural": "accesses",
            },
        ),
        migrations.CreateModel(
            name="Blob",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=64)),
                ("part", models.PositiveIntegerField()),
                ("fingerprint", models.CharField(max_length=32)),
                ("data", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="CaseRecord",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.PositiveIntegerField()),
                ("found_at", models.DateTimeField()),
                ("revision", models.PositiveIntegerField(default=0)),
                ("status", models.CharField(max_length=16)),
                ("mark", models.CharField(default="", max_length=16)),
                ("returned", models.BooleanField(default=False)),
                ("merged_into", models.PositiveIntegerField(null=True)),
                ("rank", models.PositiveIntegerField(null=True)),
                ("finding", models.BinaryField(null=True)),
                ("last_seen", models.BinaryField()),
                ("decided_on", models.BinaryField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Course",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", collusion_edx.models.fields.ExactTextField(max_length=255, unique=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("settings", models.BinaryField(null=True)),
                ("on_platform", models.BooleanField(default=False)),
                ("revision", models.BigIntegerField(default=0)),
                ("scanned_revision", models.BigIntegerField(default=0)),
                ("epoch", models.BigIntegerField(default=0)),
                ("scanned_at", models.DateTimeField(null=True)),
                ("fingerprint", models.CharField(default="", max_length=32)),
                ("last_submission", models.FloatField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Retired",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=32, unique=True)),
            ],
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=64)),
                ("kind", models.CharField(max_length=16)),
                ("arguments", models.BinaryField()),
                ("queued_at", models.DateTimeField(db_index=True, null=True)),
                ("token", models.CharField(default="", max_length=32)),
                ("leased_until", models.DateTimeField(db_index=True, null=True)),
                ("stage", models.CharField(default="", max_length=16)),
                ("progress", models.FloatField(default=0)),
                ("finished_at", models.DateTimeField(null=True)),
                ("failure", models.CharField(default="", max_length=16)),
                ("message", collusion_edx.models.fields.ExactTextField(default="")),
                ("course", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="collusion_edx.course")),
            ],
        ),
        migrations.CreateModel(
            name="HistoryRecord",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("happening", models.CharField(max_length=16)),
                ("at", models.DateTimeField()),
                ("actor_key", collusion_edx.models.fields.ExactTextField(db_index=True, default="", max_length=255)),
                ("actor_name", collusion_edx.models.fields.ExactTextField(default="", max_length=255)),
                ("status", models.CharField(default="", max_length=16)),
                ("note", collusion_edx.models.fields.ExactTextField(default="")),
                ("other", models.PositiveIntegerField(null=True)),
                ("file", models.BinaryField(null=True)),
                ("case", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="collusion_edx.caserecord")),
            ],
        ),
        migrations.CreateModel(
            name="Entry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", collusion_edx.models.fields.ExactTextField(max_length=32)),
                ("course", collusion_edx.models.fields.ExactTextField(max_length=255)),
                ("learner", collusion_edx.models.fields.ExactTextField(max_length=300)),
                ("username", collusion_edx.models.fields.ExactTextField(max_length=255)),
                ("kind", models.PositiveSmallIntegerField()),
                ("time", models.FloatField(null=True)),
                ("body", collusion_edx.models.fields.ExactTextField()),
                ("pending", models.BooleanField()),
            ],
            options={
                "verbose_name_plural": "entries",
                "indexes": [
                    models.Index(fields=["pending", "course"], name="collusion_entry_course"),
                    models.Index(fields=["username"], name="collusion_entry_username"),
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="entry",
            constraint=models.UniqueConstraint(fields=("learner", "digest"), name="collusion_entry_digest"),
        ),
        migrations.AddField(
            model_name="caserecord",
            name="course",
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="collusion_edx.course"),
        ),
        migrations.AddField(
            model_name="blob",
            name="course",
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="collusion_edx.course"),
        ),
        migrations.AddField(
            model_name="access",
            name="course",
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="collusion_edx.course"),
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.UniqueConstraint(fields=("course", "name"), name="collusion_job_name"),
        ),
        migrations.AddConstraint(
            model_name="caserecord",
            constraint=models.UniqueConstraint(fields=("course", "number"), name="collusion_case_number"),
        ),
        migrations.AddConstraint(
            model_name="blob",
            constraint=models.UniqueConstraint(fields=("course", "name", "part"), name="collusion_blob_part"),
        ),
    ]
