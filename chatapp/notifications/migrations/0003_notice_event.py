from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("notifications", "0002_unpriced_event")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterModelTable("Matter", "notifications_matter"),
                migrations.RenameModel("Matter", "NoticeEvent"),
            ]
        )
    ]
