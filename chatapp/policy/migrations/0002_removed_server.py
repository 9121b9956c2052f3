from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("policy", "0001_initial"), ("servers", "0003_removed_servers")]

    operations = [
        migrations.AddField(
            "rule",
            "removed_server",
            models.ForeignKey(
                blank=True,
                editable=False,
                null=True,
                on_delete=models.PROTECT,
                related_name="rules",
                to="servers.removedserver",
            ),
        )
    ]
