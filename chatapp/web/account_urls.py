from django.urls import path

from chatapp.web.views import account, login, passwords, people, shown_once, sso, two_factor

urlpatterns = [
    path("accounts/", account.show, name="account"),
    path("accounts/login/", login.sign_in, name="login"),
    path("accounts/logout/", login.sign_out, name="logout"),
    path("accounts/password/", passwords.change, name="change_password"),
    path("accounts/email/", account.change_email, name="change_email"),
    path("accounts/email/<str:secret>/", account.confirm_email, name="confirm_email"),
    path("accounts/login/code/", two_factor.sign_in, name="sign_in_code"),
    path("accounts/sso/", sso.begin, name="sso"),
    path("accounts/sso/connect/", sso.connect, name="connect_sso"),
    path("accounts/sso/callback/", sso.callback, name="sso_callback"),
    path("accounts/reset/", passwords.forgotten, name="forgotten_password"),
    path("accounts/reset/<int:pk>/<str:secret>/", passwords.reset, name="reset_password"),
    path("accounts/join/<str:secret>/", people.join, name="join"),
    path("accounts/two-factor/", two_factor.set_up, name="set_up_two_factor"),
    path("accounts/two-factor/confirm/", two_factor.with_code, {"purpose": "confirm"}, name="confirm_browser"),
    path("accounts/two-factor/codes/", two_factor.with_code, {"purpose": "codes"}, name="renew_recovery_codes"),
    path("accounts/two-factor/off/", two_factor.with_code, {"purpose": "off"}, name="turn_off_two_factor"),
    path("accounts/tokens/new/", account.new_token, name="new_token"),
    path("accounts/tokens/<int:pk>/revoke/", account.revoke_token, name="revoke_token"),
    path("accounts/new/<slug:kind>/<slug:ticket>/", shown_once.show, name="shown_once"),
    path("setup/<str:secret>/", login.set_up, name="setup"),
    path("people/", people.show, name="people"),
    path("people/two-factor/", people.require_second_factor, name="require_second_factor"),
    path("people/invitations/<int:pk>/revoke/", people.revoke_invitation, name="revoke_invitation"),
]
