from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0005_lost_sessions"),
    ]

    operations = [
        migrations.AddField(
            model_name="call",
            name="confirm_after",
            field=models.DateTimeField(null=True),
        ),
    ]
