from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0008_managers_and_auditors"),
    ]

    operations = [
        migrations.AddField(
            model_name="user",
            name="manager_claim",
            field=models.CharField(blank=True, editable=False, max_length=255),
        ),
    ]
