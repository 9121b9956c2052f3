"""The Django admin: people, models, shared servers, channels and budgets. Each write goes through an action."""

from django.apps import apps
from django.contrib import admin
from django.utils.translation import gettext_lazy
from oauth2_provider import admin as oauth_pages  # noqa: F401 (importing registers them, to be taken out below)

from chatapp.web.admin import budgets, notices, people, providers, servers  # noqa: F401 (importing registers them)

_OAUTH_MODELS = ("Application", "Grant", "AccessToken", "RefreshToken", "IDToken")

apps.get_app_config("auth").verbose_name = gettext_lazy("Accounts")
admin.site.site_header = admin.site.site_title = gettext_lazy("Sayso admin")
admin.site.index_title = gettext_lazy("Admin")
# An agent is revoked on the Agents page, which leaves an audit row.
admin.site.unregister(apps.get_app_config("oauth2_provider").get_model(name) for name in _OAUTH_MODELS)
admin.site.disable_action("delete_selected")  # it would go around the actions
