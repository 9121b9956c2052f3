"""The Django admin: people, models, shared servers, channels and budgets. Each write goes through an action."""

from django.contrib import admin

from chatapp.web.admin import budgets, notices, people, providers, servers  # noqa: F401 (importing registers them)

admin.site.site_header = admin.site.site_title = "Sayso admin"
admin.site.index_title = "People, models, shared servers, notices and budgets"
admin.site.disable_action("delete_selected")  # it would go around the actions
