import chatapp.lib.exact_json
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("approvals", "0007_agents"),
    ]

    operations = [
        migrations.CreateModel(
            name="AgentCall",
            fields=[
                (
                    "call",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="of_agent",
                        serialize=False,
                        to="approvals.call",
                    ),
                ),
                ("proposed", models.CharField(max_length=64)),
                ("key", models.CharField(max_length=64, null=True, unique=True)),
                ("holders", models.PositiveIntegerField(default=1)),
                ("owed_to", models.BigIntegerField(db_index=True, null=True)),
                ("answer", chatapp.lib.exact_json.ExactJSONField(null=True)),
            ],
        ),
    ]
