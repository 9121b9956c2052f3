import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Entry",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("action", models.CharField(max_length=64)),
                ("actor_id", models.BigIntegerField(null=True)),
                ("subject_id", models.CharField(db_index=True, max_length=64)),
                ("facts", models.JSONField(default=dict)),
                ("previous", models.CharField(max_length=64)),
                ("hash", models.CharField(max_length=64)),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="KeyMarks",
            fields=[
                ("id", models.PositiveSmallIntegerField(default=1, primary_key=True, serialize=False)),
                ("evidence", models.CharField(max_length=16)),
                ("encryption", models.CharField(max_length=16)),
                ("signing", models.CharField(max_length=16)),
                ("signing_version", models.PositiveIntegerField()),
            ],
        ),
    ]
