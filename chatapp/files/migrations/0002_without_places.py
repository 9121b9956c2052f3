from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("files", "0001_initial"), ("conversations", "0005_proposals")]

    operations = [
        migrations.RemoveConstraint("storedfile", "attachment_has_one_place"),
        *(migrations.RemoveField("storedfile", name) for name in ("owner", "conversation", "turn", "call", "item")),
    ]
