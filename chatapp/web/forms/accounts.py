from datetime import timedelta
from typing import Any

from django import forms
from django.contrib.auth import forms as auth
from django.contrib.auth.models import Group
from django.utils.text import format_lazy
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django_stubs_ext import StrOrPromise

from chatapp.accounts import auditors, limits, names, passwords
from chatapp.accounts.models import EmailClaim, Invitation, Scope, User, fold_email
from chatapp.lib.errors import Refused
from chatapp.web.forms.fields import as_invalid
from chatapp.web.requests import Request, posted
from chatapp.web.sessions import address_of


def check_password(request: Request, password: str) -> None:
    """Before a change that would let someone at an unattended browser keep the account."""
    with limits.guess(*limits.passwords(request.user.username, address_of(request))):
        if not request.user.check_password(password):
            raise Refused(_("The password is not right."))


def _email_field(help_text: StrOrPromise = "", *, required: bool = False, **attrs: Any) -> forms.EmailField:
    label, widget = gettext_lazy("Email"), forms.EmailInput(attrs)
    return forms.EmailField(label=label, help_text=help_text, required=required, max_length=254, widget=widget)


class _AsksForPassword(forms.Form):
    """Its last field is the password, unless they sign in without one."""

    def __init__(self, request: Request, **kwargs: Any) -> None:
        super().__init__(posted(request), **kwargs)
        self._request = request
        if request.user.has_usable_password():
            widget = forms.PasswordInput({"autocomplete": "current-password"})
            self.fields["password"] = forms.CharField(label=_("Your password"), strip=False, widget=widget)

    def clean(self) -> None:
        if "password" in self.fields and not self.errors:
            with as_invalid(Refused):
                check_password(self._request, self.cleaned_data["password"])


class SignInForm(auth.AuthenticationForm):
    error_messages = {
        **auth.AuthenticationForm.error_messages,
        "invalid_login": gettext_lazy("The user name or password is not right."),
    }
    refusal: limits.TooOften | None = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # Django has cut its own field to the length of a user name, and an address may be longer.
        self.fields["username"] = auth.UsernameField(
            label=_("Username or email"), max_length=names.LONGEST, widget=forms.TextInput({"autofocus": True})
        )

    def clean_username(self) -> str:
        return names.username_for(self.cleaned_data["username"])

    def clean(self) -> dict[str, Any]:
        assert self.request
        if self.errors:
            return self.cleaned_data
        try:
            with limits.guess(*limits.passwords(self.cleaned_data["username"], address_of(self.request))):
                return super().clean()
        except limits.TooOften as refusal:
            self.refusal = refusal
            raise forms.ValidationError(str(refusal)) from None

    def confirm_login_allowed(self, user: User) -> None:
        super().confirm_login_allowed(user)
        if not passwords.may_use(user):
            raise forms.ValidationError(_("This account has no password sign-in. Use single sign-on."))


class PasswordChangeForm(auth.PasswordChangeForm):
    def __init__(self, request: Request) -> None:
        super().__init__(request.user, posted(request))
        self._limits = limits.passwords(request.user.username, address_of(request))

    def clean_old_password(self) -> str:
        with as_invalid(limits.TooOften), limits.guess(*self._limits):
            return super().clean_old_password()


class NewAccountForm(auth.UserCreationForm[User]):
    class Meta:
        model = User
        fields = ["username"]
        help_texts = {"username": ""}

    def __init__(self, *args: Any, invitation: Invitation | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._invitation = invitation

    def clean_username(self) -> str:
        """A user name comes first at sign-in, so one that is another person's address would take that from them."""
        typed, invitation = self.cleaned_data["username"], self._invitation
        is_own = invitation is not None and fold_email(typed) == fold_email(invitation.email)
        if invitation and "@" in typed and not is_own:
            # The answer tells whether an account has the address, so it is paid for first.
            with as_invalid(limits.TooOften):
                limits.spend(limits.addresses_as_names(invitation))
        name: str = super().clean_username()
        if not name:  # Django has found it taken
            return name
        if not is_own and names.username_for(name) != name:
            raise forms.ValidationError(_("This is the address of another account. Choose another user name."))
        return name


class FirstAdminForm(NewAccountForm):
    email = _email_field(
        gettext_lazy("Optional. You can sign in with it, and notices and password resets go here."),
        autocomplete="email",
    )

    class Meta(NewAccountForm.Meta):
        fields = ["username", "email"]


class OwnEmailForm(_AsksForPassword):
    email = _email_field(gettext_lazy("Leave it empty to have no address."), autocomplete="email", autofocus=True)

    def __init__(self, request: Request) -> None:
        claim = EmailClaim.objects.filter(user=request.user).first()
        super().__init__(request, initial={"email": claim.address if claim else request.user.email})


class ForgottenForm(forms.Form):
    email = _email_field(required=True, autocomplete="email", autofocus=True)


class CodeForm(forms.Form):
    code = forms.CharField(
        label=gettext_lazy("Code"),
        max_length=40,
        help_text=gettext_lazy("From your authenticator app, or one of your recovery codes."),
        widget=forms.TextInput({"autocomplete": "one-time-code", "autocapitalize": "none", "autofocus": True}),
    )


class AuthenticatorForm(_AsksForPassword):
    code = forms.CharField(
        label=gettext_lazy("Code"),
        max_length=40,
        help_text=gettext_lazy("The six digits that the app now shows."),
        widget=forms.TextInput({"autocomplete": "one-time-code", "inputmode": "numeric"}),
    )


class TokenForm(forms.Form):
    name = forms.CharField(
        label=gettext_lazy("Name"),
        max_length=60,
        help_text=gettext_lazy("What will use it. The record of each decision shows this name."),
    )
    scopes = forms.MultipleChoiceField(
        label=gettext_lazy("It may"),
        choices=[(scope.value, format_lazy("{} ({})", scope.label, scope.value)) for scope in Scope],
        initial=[Scope.READ, Scope.CHAT],
        widget=forms.CheckboxSelectMultiple,
        help_text=gettext_lazy("“tools” combines with no other."),
        error_messages={"required": gettext_lazy("Choose at least one.")},
    )
    life = forms.TypedChoiceField(
        label=gettext_lazy("Expires"),
        choices=[
            ("30", gettext_lazy("In 30 days")),
            ("90", gettext_lazy("In 90 days")),
            ("365", gettext_lazy("In a year")),
            ("0", gettext_lazy("Never")),
        ],
        initial="90",
        coerce=lambda days: timedelta(days=int(days)),
    )

    def offer_only_reading(self) -> None:
        self.fields["name"].help_text = _("What will use it.")
        self.fields["scopes"] = forms.MultipleChoiceField(
            label=self.fields["scopes"].label,
            choices=[(Scope.READ.value, f"{Scope.READ.label} ({Scope.READ.value})")],
            initial=[Scope.READ],
            widget=forms.CheckboxSelectMultiple,
            error_messages={"required": _("Choose at least one."), "invalid_choice": auditors.TOKENS_ONLY_READ},
        )


class InvitationForm(forms.Form):
    email = _email_field(gettext_lazy("Optional. Notices and password resets go here."))
    groups = forms.ModelMultipleChoiceField(
        Group.objects.order_by("name"),
        label=gettext_lazy("Groups"),
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    new_group = forms.CharField(
        label=gettext_lazy("New group"),
        required=False,
        max_length=150,
        help_text=gettext_lazy("Optional. A reviewer needs a group, such as Finance, because rules name groups."),
    )

    def __init__(self, request: Request) -> None:
        super().__init__(posted(request))
        if not Group.objects.exists():
            del self.fields["groups"]
