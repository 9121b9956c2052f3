"""The Django admin: people, groups, providers, models and shared servers. Each write goes through an action."""

from django.contrib import admin

from chatapp.web.admin import people, providers, servers  # noqa: F401 (importing registers them)

admin.site.site_header = admin.site.site_title = "Sayso admin"
admin.site.index_title = "People, models and shared servers"
admin.site.disable_action("delete_selected")  # it would go around the actions
