from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("servers", "0003_removed_servers")]

    operations = [
        migrations.AddField("tool", "is_gone", models.BooleanField(default=False)),
        # Tools that are pinned already get null, so that their next listing gives them a title and holds nothing.
        migrations.AddField("tool", "listed_title", models.TextField(null=True)),
        migrations.AlterField("tool", "listed_title", models.TextField(default="", null=True)),
    ]
