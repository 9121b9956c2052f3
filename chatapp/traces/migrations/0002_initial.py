import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("conversations", "0002_initial"),
        ("traces", "0001_initial"),
        ("usage", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="exchange",
            name="charge",
            field=models.OneToOneField(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="exchange", to="usage.charge"
            ),
        ),
        migrations.AddField(
            model_name="exchange",
            name="response",
            field=models.OneToOneField(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="conversations.response"
            ),
        ),
        migrations.AddField(
            model_name="exchange",
            name="turn",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="exchanges", to="conversations.turn"
            ),
        ),
        migrations.AddField(
            model_name="listing",
            name="turn",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="listings", to="conversations.turn"
            ),
        ),
        migrations.AddField(
            model_name="piece",
            name="conversation",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="conversations.conversation",
            ),
        ),
        migrations.AddConstraint(
            model_name="piece",
            constraint=models.UniqueConstraint(fields=("conversation", "digest"), name="one_piece"),
        ),
    ]
