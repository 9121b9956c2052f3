from django.apps.registry import Apps
from django.db import migrations, models
from django.utils import timezone


def shut_out_for_good(apps: Apps, _: object) -> None:
    """The time is signed into sessions and reset links, so setting it ends them."""
    apps.get_model("accounts", "User").objects.filter(is_active=False).update(shut_out_at=timezone.now())
    apps.get_model("accounts", "Token").objects.filter(user__is_active=False).delete()
    apps.get_model("accounts", "Invitation").objects.filter(invited_by__is_active=False).delete()
    apps.get_model("accounts", "Invitation").objects.filter(invited_by__is_superuser=False).delete()


class Migration(migrations.Migration):
    dependencies = [("accounts", "0001_initial")]

    operations = [
        migrations.AddField("user", "shut_out_at", models.DateTimeField(editable=False, null=True)),
        migrations.RunPython(shut_out_for_good, migrations.RunPython.noop),
    ]
