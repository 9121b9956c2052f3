import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Decision",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("username", models.CharField(max_length=150)),
                ("revision", models.PositiveIntegerField()),
                ("approve", models.BooleanField()),
                ("reason", models.TextField(blank=True)),
                ("group_ids", models.JSONField(default=list)),
                ("as_requester", models.BooleanField(default=False)),
                ("arguments_json", models.TextField()),
                ("is_edit", models.BooleanField(default=False)),
                ("token_id", models.BigIntegerField(null=True)),
                ("token_name", models.CharField(blank=True, db_default="", default="", max_length=60)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Grant",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("destination", models.CharField(max_length=64)),
                ("rule_keys", models.JSONField(default=dict)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
    ]
