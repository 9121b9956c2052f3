from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("notifications", "0001_initial")]

    operations = [
        migrations.AlterField(
            "notice",
            "event",
            models.CharField(
                choices=[
                    ("call.waiting", "Waiting"),
                    ("call.expiring", "Reminder"),
                    ("call.unknown", "Unknown outcome"),
                    ("call.finished", "Result"),
                    ("tool.held", "Held tool"),
                    ("provider.unasked", "Tool run without approval"),
                    ("budget.reached", "Budget"),
                    ("model.unpriced", "Model without prices"),
                    ("test", "Test"),
                ],
                max_length=20,
            ),
        )
    ]
