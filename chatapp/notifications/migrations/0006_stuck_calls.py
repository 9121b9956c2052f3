from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("notifications", "0005_comments"),
    ]

    operations = [
        migrations.AlterField(
            model_name="notice",
            name="event",
            field=models.CharField(
                choices=[
                    ("call.waiting", "Waiting"),
                    ("call.expiring", "Reminder"),
                    ("call.stuck", "Nobody can decide"),
                    ("call.question", "Server's question"),
                    ("call.comment", "Comment"),
                    ("call.sign_in", "Sign-in"),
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
        ),
    ]
