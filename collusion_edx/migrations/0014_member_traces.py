"""A count for the list of cases. A course's next scan with new answers fills it in."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("collusion_edx", "0013_cleared_on_variants")]

    operations = [migrations.AddField("member", "traces", models.PositiveIntegerField(default=0))]
