from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("traces", "0001_initial")]

    operations = [migrations.AddField("exchange", "retry_without", models.JSONField(null=True))]
