from django.db import migrations

from chatapp.lib.move_models import MoveModel


class Migration(migrations.Migration):
    dependencies = [("approvals", "0002_counted_votes"), ("conversations", "0004_encoding_guess")]

    operations = [MoveModel("conversations.Attachment", "StoredFile")]
