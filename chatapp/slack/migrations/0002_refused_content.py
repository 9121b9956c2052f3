from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("slack", "0001_slack"),
    ]

    operations = [
        migrations.AlterField(
            model_name="trouble",
            name="part",
            field=models.CharField(
                choices=[
                    ("socket", "Socket"),
                    ("chat.postMessage", "Post"),
                    ("chat.update", "Update"),
                    ("content", "Content"),
                ],
                max_length=20,
                primary_key=True,
                serialize=False,
            ),
        ),
    ]
