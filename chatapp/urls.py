from django.contrib import admin
from django.urls import path

from chatapp.api.routes import api
from chatapp.demo import views as demo
from chatapp.web.views import (
    accounts,
    activity,
    calls,
    chats,
    controls,
    errors,
    health,
    notices,
    providers,
    queue,
    rules,
    servers,
)

urlpatterns = [
    path("", chats.new, name="new_chat"),
    path("chats/", chats.index, name="chats"),
    path("chats/start/", chats.start, name="start_chat"),
    path("chats/<uuid:pk>/", chats.show, name="chat"),
    path("chats/<uuid:pk>/messages/", chats.send, name="send_message"),
    path("chats/<uuid:pk>/stop/", chats.stop, name="stop_turn"),
    path("chats/<uuid:pk>/retry/", chats.retry, name="retry_turn"),
    path("chats/<uuid:pk>/settings/", chats.configure, name="configure_chat"),
    path("chats/<uuid:pk>/rename/", chats.rename, name="rename_chat"),
    path("chats/<uuid:pk>/delete/", chats.delete, name="delete_chat"),
    path("approvals/", queue.show, name="queue"),
    path("calls/<uuid:pk>/", queue.show, name="call"),
    path("calls/<uuid:pk>/decision/", calls.decide, name="decide_call"),
    path("calls/<uuid:pk>/edit/", calls.edit, name="edit_call"),
    path("calls/<uuid:pk>/settle/", calls.settle, name="settle_call"),
    path("calls/<uuid:pk>/withdraw/", calls.withdraw, name="withdraw_call"),
    path("servers/", servers.index, name="servers"),
    path("servers/new/", servers.edit, name="new_server"),
    path("servers/<int:pk>/", servers.show, name="server"),
    path("servers/<int:pk>/edit/", servers.edit, name="edit_server"),
    path("servers/<int:pk>/test/", servers.test, name="test_server"),
    path("servers/<int:pk>/tools/", servers.switch_tools, name="switch_tools"),
    path("servers/<int:pk>/accept/", servers.accept, name="accept_tool"),
    path("servers/<int:pk>/delete/", servers.delete, name="delete_server"),
    path("rules/", rules.index, name="rules"),
    path("rules/new/", rules.edit, name="new_rule"),
    path("rules/new/preview/", rules.preview, name="preview_rule"),
    path("rules/<int:pk>/preview/", rules.preview, name="preview_rule"),
    path("rules/<int:pk>/", rules.edit, name="edit_rule"),
    path("rules/<int:pk>/delete/", rules.delete, name="delete_rule"),
    path("grants/<int:pk>/revoke/", rules.revoke_grant, name="revoke_grant"),
    path("controls/", controls.show, name="controls"),
    path("controls/stop/", controls.switch, {"stopped": True}, name="stop_tools"),
    path("controls/stop/<int:pk>/", controls.switch, {"stopped": True}, name="stop_tools"),
    path("controls/resume/", controls.switch, {"stopped": False}, name="resume_tools"),
    path("controls/resume/<int:pk>/", controls.switch, {"stopped": False}, name="resume_tools"),
    *activity.urlpatterns,
    *notices.urlpatterns,
    path("models/connect/", providers.connect, name="connect_model"),
    path("accounts/login/", accounts.sign_in, name="login"),
    path("accounts/logout/", accounts.sign_out, name="logout"),
    path("accounts/password/", accounts.change_password, name="change_password"),
    path("setup/<str:secret>/", accounts.set_up, name="setup"),
    path("demo/enter/<str:secret>/<str:username>/", demo.enter, name="demo_enter"),
    path("demo/switch/", demo.switch, name="demo_switch"),
    path("demo/docs-server/", demo.add_docs_server, name="demo_docs_server"),
    # The admin's own versions of these would skip the audit row and leave open pages signed in.
    path("admin/login/", accounts.admin_sign_in),
    path("admin/logout/", accounts.sign_out),
    path("admin/password_change/", accounts.change_password),
    path("admin/", admin.site.urls),
    path("api/v1/", api.urls),
    path("healthz", health.check, name="health"),
]

handler400 = errors.bad_request
handler403 = errors.forbidden
handler404 = errors.not_found
handler500 = errors.server_error
