import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0010_comments"),
        ("auth", "0012_alter_user_first_name_max_length"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="decision",
            name="as_manager",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="decision",
            name="via",
            field=models.CharField(blank=True, max_length=20),
        ),
        migrations.AddField(
            model_name="requirement",
            name="added_group",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="auth.group",
            ),
        ),
        migrations.AddField(
            model_name="requirement",
            name="added_name",
            field=models.CharField(blank=True, max_length=150),
        ),
        migrations.AddField(
            model_name="requirement",
            name="approvers",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="requirement",
            name="asks_manager",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="requirement",
            name="escalated_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="requirement",
            name="escalates_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="requirement",
            name="in_slack",
            field=models.BooleanField(default=True),
        ),
        migrations.AddField(
            model_name="requirement",
            name="is_stuck",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="requirement",
            name="manager",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="requirement",
            name="manager_name",
            field=models.CharField(blank=True, max_length=150),
        ),
        migrations.AddField(
            model_name="requirement",
            name="reached_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="requirement",
            name="revision",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="requirement",
            name="stage",
            field=models.PositiveSmallIntegerField(default=0),
        ),
        migrations.AlterField(
            model_name="decision",
            name="discount",
            field=models.CharField(
                blank=True,
                choices=[
                    ("shut_out", "their account was closed"),
                    ("left_group", "they left the group"),
                    ("not_manager", "the requester's manager has changed"),
                    ("too_early", "an earlier stage has to approve first"),
                    ("no_note", "a rule needs a note with it"),
                    ("own_call", "the requester may not approve their own call"),
                    ("not_asked", "they were not among those who may approve it"),
                    ("before_preview", "they had not seen the preview of their edit"),
                    ("earlier_revision", "it was for an earlier revision"),
                ],
                max_length=20,
            ),
        ),
        migrations.AddIndex(
            model_name="requirement",
            index=models.Index(condition=models.Q(("is_stuck", True)), fields=["call"], name="stuck_stages"),
        ),
        migrations.AddIndex(
            model_name="requirement",
            index=models.Index(
                condition=models.Q(("manager__isnull", False)), fields=["manager"], name="stage_manager"
            ),
        ),
        migrations.AddIndex(
            model_name="requirement",
            index=models.Index(
                condition=models.Q(("added_group__isnull", False)), fields=["added_group"], name="stage_added_group"
            ),
        ),
        migrations.AddIndex(
            model_name="requirement",
            index=models.Index(
                condition=models.Q(("escalates_at__isnull", False)), fields=["escalates_at"], name="stage_escalates_at"
            ),
        ),
    ]
