from typing import Any, cast

from asgiref.sync import async_to_sync
from django import forms
from django.contrib import admin, messages
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.html import format_html

from chatapp.policy.actions import delete_server
from chatapp.servers import actions
from chatapp.servers.listings import refresh_tools
from chatapp.servers.models import Server
from chatapp.web.forms.servers import ServerForm


class SharedServerForm(ServerForm):
    tools = forms.MultipleChoiceField(
        required=False, widget=forms.CheckboxSelectMultiple, help_text="Saving lists the server's tools afresh."
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk:
            choices = [(tool.name, tool.name) for tool in self.instance.tools.all()]
            cast(forms.ChoiceField, self.fields["tools"]).choices = choices
            self.initial["tools"] = [tool.name for tool in self.instance.tools.all() if self.instance.allows(tool.name)]


@admin.register(Server)
class SharedServerAdmin(admin.ModelAdmin[Server]):
    form = SharedServerForm
    fields = [*ServerForm.Meta.fields, "groups", "tools"]
    filter_horizontal = ["groups"]
    list_display = ["label", "host", "mode", "error"]

    def get_queryset(self, request: Any) -> QuerySet[Server]:
        return Server.objects.shared()

    def save_model(self, request: Any, server: Server, form: Any, change: bool) -> None:
        if change:
            actions.switch_tools(server, form.cleaned_data["tools"])
        actions.save_server(server, request.user, form.cleaned_data["groups"])
        # The admin's transaction holds the write lock, which must not wait for a server.
        transaction.on_commit(lambda: self._list_tools(request, server))

    def _list_tools(self, request: Any, server: Server) -> None:
        async_to_sync(refresh_tools)(server, request.user)
        if server.error:
            messages.warning(request, f"Its tools could not be listed. {server.error}")
        elif server.held_tools:
            page = reverse("server", args=[server.pk])
            messages.warning(request, format_html('Some tools are new or changed. <a href="{}">Review them</a>.', page))
        else:
            messages.success(request, f"It answered with {server.tools.count()} tools.")

    def response_add(self, request: Any, server: Server, post_url_continue: str | None = None) -> HttpResponse:
        return redirect("admin:servers_server_change", server.pk)  # where its tools are

    def delete_model(self, request: Any, server: Server) -> None:
        delete_server(server, request.user)
