"""The Django admin: people, models, shared servers, channels and budgets. Each write goes through an action."""

from django.apps import apps
from django.contrib import admin
from django.utils.translation import gettext_lazy

from chatapp.web.admin import budgets, notices, people, providers, servers  # noqa: F401 (importing registers them)

apps.get_app_config("auth").verbose_name = gettext_lazy("Access")
admin.site.site_header = admin.site.site_title = gettext_lazy("Sayso admin")
admin.site.index_title = gettext_lazy("People, models, shared servers, notices and budgets")
admin.site.disable_action("delete_selected")  # it would go around the actions
