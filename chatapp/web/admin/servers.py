from typing import Any

from asgiref.sync import async_to_sync
from django import forms
from django.contrib import admin, messages
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from chatapp.policy.actions import delete_server
from chatapp.servers import actions
from chatapp.servers.listings import refresh_tools
from chatapp.servers.models import Server
from chatapp.web.admin.base import PlainAdmin
from chatapp.web.forms.servers import ServerForm
from chatapp.web.presenters import removal


class SharedServerForm(ServerForm):
    forget_addresses = forms.BooleanField(
        label=gettext_lazy("Forget its earlier addresses"),
        required=False,
        help_text=gettext_lazy("Until then, its ask and deny rules, its masks and its kill switch hold there too."),
    )
    agents = forms.BooleanField(
        label=gettext_lazy("Offered to agents"),
        required=False,
        initial=True,
        help_text=gettext_lazy(
            "Clear it to keep this server out of the gateway. Chats and calls by hand still use it."
        ),
    )


@admin.register(Server)
class SharedServerAdmin(PlainAdmin[Server]):
    delete_action = staticmethod(delete_server)
    form = SharedServerForm
    list_display = ["label", "host", "mode", "error"]

    def view_on_site(self, server: Server) -> str:
        return reverse("server", args=[server.pk])

    def get_fieldsets(self, request: Any, server: Server | None = None) -> Any:
        about_calls = ["timeout", "masked_fields", "repeatable_tools"]
        if server and server.has_moved:
            about_calls.append("forget_addresses")
        calls = (_("Calls"), {"fields": about_calls})
        if server and server.is_local:
            about = _("A local server. Its command is set in the apply file.")
            return [(None, {"fields": ["label", "description", "groups", "agents"], "description": about}), calls]
        oauth = ["oauth_client_id", "oauth_client_secret", "oauth_scopes"]
        return [
            (None, {"fields": ["label", "url", "description", "mode", "groups", "agents"]}),
            (_("Signing in"), {"fields": ["per_user", "token", "headers", *oauth, "forget"]}),
            calls,
        ]

    def get_queryset(self, request: Any) -> QuerySet[Server]:
        return Server.objects.shared()

    def save_model(self, request: Any, server: Server, form: Any, change: bool) -> None:
        if change and form.cleaned_data["forget_addresses"]:
            actions.forget_former_addresses(server, request.user)
        for removed in actions.save_server(server, request.user, form.cleaned_data["groups"]):
            words = _("It takes over the rules, masks and switches of “%(label)s”, which had this address.")
            messages.info(request, words % {"label": removed.label})
        # The admin's transaction holds the write lock, which must not wait for a server.
        transaction.on_commit(lambda: self._list_tools(request, server))

    def _list_tools(self, request: Any, server: Server) -> None:
        async_to_sync(refresh_tools)(server, request.user)
        if error := server.status_for(request.user).error:
            messages.warning(request, _("Its tools could not be listed. %(error)s") % {"error": error})
        elif server.held_tools:
            page = self.view_on_site(server)
            messages.warning(
                request, format_html(_('Some tools are new or changed. <a href="{}">Review them</a>.'), page)
            )

    def response_add(self, request: Any, server: Server, post_url_continue: str | None = None) -> HttpResponse:
        return redirect("server", server.pk)  # where its tools and its sign-in are

    def consequences(self, server: Server) -> list[str]:
        return removal.consequences(server)
