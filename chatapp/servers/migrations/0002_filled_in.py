from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("servers", "0001_initial")]

    operations = [
        migrations.AddField("server", "filled_in", models.JSONField(blank=True, default=dict, editable=False)),
        migrations.AlterField(
            "server",
            "mode",
            models.CharField(
                choices=[
                    ("auto", "Automatic"),
                    ("hosted", "Hosted: the provider connects, and gets its credentials"),
                    ("direct", "Direct: Sayso connects"),
                ],
                default="auto",
                max_length=10,
            ),
        ),
    ]
