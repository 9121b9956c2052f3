"""The admin's pages as one list, in place of Django's tables of apps and models."""

from typing import NamedTuple

from django.urls import reverse
from django.utils.translation import gettext as _


class AdminPage(NamedTuple):
    model: str
    icon: str
    name: str
    about: str

    @property
    def url(self) -> str:
        return reverse(f"admin:{self.model}_changelist")


def all_pages() -> list[AdminPage]:
    return [
        AdminPage("accounts_user", "user-round", _("People"), _("Accounts, with their rights, groups and managers")),
        AdminPage("auth_group", "users-round", _("Groups"), _("Who reviews, and who shares a server or a model")),
        AdminPage("servers_server", "plug", _("Shared servers"), _("Addresses, credentials, and who may use each")),
        AdminPage("providers_provider", "cloud", _("Providers"), _("Where the models run, and their keys")),
        AdminPage("providers_chatmodel", "sparkles", _("Models"), _("Which are offered, to whom, and at what price")),
        AdminPage("usage_budget", "wallet", _("Budgets"), _("Monthly limits on what people and groups spend")),
        AdminPage("notifications_channel", "bell", _("Channels"), _("Where notices of waiting calls are posted")),
        AdminPage("notifications_notice", "send", _("Deliveries"), _("Notices that were sent, or could not be")),
    ]
