from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("servers", "0002_filled_in")]

    operations = [
        migrations.CreateModel(
            "RemovedServer",
            [
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("label", models.CharField(max_length=40)),
                ("host", models.TextField()),
                ("endpoints", models.JSONField()),
                ("masked_fields", models.JSONField(default=list)),
                ("allowed_tools", models.JSONField(null=True)),
                ("group_ids", models.JSONField(default=list)),
                ("is_stopped", models.BooleanField(default=False)),
            ],
            options={"ordering": ["id"]},
        ),
        migrations.AddField("server", "former_endpoints", models.JSONField(blank=True, default=list, editable=False)),
    ]
