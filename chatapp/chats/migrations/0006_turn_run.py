from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("conversations", "0005_proposals")]

    operations = [
        migrations.AlterField("turn", "run", models.OneToOneField("approvals.Run", models.PROTECT, related_name="turn"))
    ]
