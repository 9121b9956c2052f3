from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("approvals", "0005_lost_sessions")]

    operations = [migrations.AddField("call", "confirm_after", models.DateTimeField(null=True))]
