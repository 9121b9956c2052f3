from typing import Any, cast

from allauth.account import admin as allauth_emails
from allauth.socialaccount import admin as allauth_identities
from django import forms
from django.contrib import admin
from django.contrib.auth import admin as auth
from django.contrib.auth.forms import AdminPasswordChangeForm, AdminUserCreationForm, UserChangeForm
from django.contrib.auth.models import Group
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext, gettext_lazy

from chatapp.accounts import actions, identities, managers, passwords, tokens, two_factor
from chatapp.accounts.models import EmailClaim, User
from chatapp.lib import locks
from chatapp.usage.models import Budget
from chatapp.web.admin.base import PlainAdmin
from chatapp.web.requests import flashing_refusals

admin.site.unregister(Group)
# These would go around the actions, and add providers that the settings do not name.
admin.site.unregister(allauth_emails.EmailAddress)
admin.site.unregister([allauth_identities.SocialAccount, allauth_identities.SocialApp, allauth_identities.SocialToken])

ABOUT_OWNERS = gettext_lazy(
    "For a service account. They see its calls and their results, and are asked whatever would ask the requester."
)


class NewPersonForm(AdminUserCreationForm[User]):
    class Meta(AdminUserCreationForm.Meta):
        help_texts = {
            "is_service": gettext_lazy("For a program. It cannot sign in or vote, and needs no password."),
            "owners": ABOUT_OWNERS,
        }

    def clean(self) -> dict[str, Any] | None:
        if self.cleaned_data.get("is_service"):
            self.cleaned_data["usable_password"] = "false"
        return super().clean()


class PersonForm(UserChangeForm[User]):
    class Meta(UserChangeForm.Meta):
        labels = {"is_superuser": gettext_lazy("Admin"), "manager": gettext_lazy("Manager")}
        help_texts = {
            "is_active": gettext_lazy(
                "Clear it to shut them out at once. Their chats stay. Their sessions, tokens and votes on "
                "waiting calls end for good."
            ),
            "is_superuser": gettext_lazy("Sets up Sayso. Being an admin makes nobody a reviewer."),
            "is_auditor": gettext_lazy(
                "Reads Activity, receipts, rules and the audit log, and changes nothing. Ticking it ends their "
                "sessions, tokens, agents, grants, waiting calls and votes."
            ),
            "manager": gettext_lazy("Decides their calls where a rule asks the manager."),
            "groups": gettext_lazy("Rules name groups as reviewers, and shared servers are offered to groups."),
            "is_service": gettext_lazy(
                "For a program. It cannot sign in or vote. Changing this ends the account's sessions, tokens, "
                "waiting calls and votes."
            ),
            "owners": ABOUT_OWNERS,
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        manager = cast("forms.ModelChoiceField[User]", self.fields["manager"])
        manager.queryset = User.objects.filter(is_service=False).exclude(pk=self.instance.pk).order_by("username")
        manager.empty_label = gettext("Nobody")
        # Django's cross beside the field looks as if it cleared it, and deletes the manager's account.
        manager.widget.can_delete_related = False
        if managers.are_claimed() and self.instance.has_sign_on:
            manager.help_text = gettext("Single sign-on sets this again each time they sign in.")
        if claim := EmailClaim.objects.filter(user=self.instance).first():
            words = gettext("They gave {}, which is not confirmed. Enter it here if you know that it is theirs.")
            self.fields["email"].help_text = format_html(words, claim.address)


class PasswordForm(AdminPasswordChangeForm):  # type: ignore[type-arg]
    def clean(self) -> dict[str, Any] | None:
        cleaned = super().clean()
        is_locked_out = self.cleaned_data.get("set_usable_password") is False and not self.user.has_sign_on
        if is_locked_out and actions.admins_who_can_sign_in() == [self.user]:
            self.add_error("usable_password", actions.NO_ADMIN_LEFT)
        if self.user.is_service:
            self.add_error("password1", passwords.NONE_FOR_A_SERVICE)
        return cleaned

    def save(self, commit: bool = True) -> User:
        """`UserAdmin.log_change` stores it, and knows by whom."""
        user: User = super().save(commit=False)
        return user


@admin.register(User)
class UserAdmin(PlainAdmin[User], auth.UserAdmin[User]):
    delete_action = staticmethod(actions.delete_user)
    form = PersonForm
    add_form = NewPersonForm
    change_password_form = PasswordForm
    fieldsets = [
        (None, {"fields": ["username", "email", "password_link", "manager"]}),
        (
            gettext_lazy("Rights"),
            {"fields": ["is_active", "is_superuser", "is_auditor", "private_addresses", "groups"]},
        ),
        (gettext_lazy("Service account"), {"fields": ["is_service", "owners"]}),
    ]
    add_fieldsets = [*auth.UserAdmin.add_fieldsets, fieldsets[-1]]
    list_display = ["username", "email", "member_of", "manager", "status", "signs_in_with"]
    list_filter = ["groups"]
    actions = ["revoke_tokens", "reset_second_factor", "disconnect_sso"]

    def get_queryset(self, request: Any) -> QuerySet[User]:
        return super().get_queryset(request).prefetch_related("groups", "manager")

    @admin.display(description=gettext_lazy("Groups"))
    def member_of(self, user: User) -> str:
        return ", ".join(map(str, user.groups.all()))

    @admin.display(description=gettext_lazy("Status"))
    def status(self, user: User) -> str:
        if not user.is_active:
            return gettext("Shut out")
        if user.is_auditor:
            return gettext("Service account, auditor") if user.is_service else gettext("Auditor")
        if user.is_service:
            return gettext("Service account") if user.owners_id else gettext("Service account without owners")
        return gettext("Admin") if user.is_admin else gettext("Active")

    @admin.display(description=gettext_lazy("Signs in with"))
    def signs_in_with(self, user: User) -> str:
        if user.is_service:
            return ""
        ways = {
            gettext("Password"): user.has_usable_password(),
            gettext("Single sign-on"): user.has_sign_on,
            gettext("Two-factor"): two_factor.is_on(user),
        }
        return ", ".join(way for way, is_used in ways.items() if is_used)

    @admin.display(description=gettext_lazy("Password"))
    def password_link(self, user: User) -> str:
        if user.is_service:
            return str(passwords.NONE_FOR_A_SERVICE)
        words = gettext("Set a new password") if user.has_usable_password() else gettext("Set a password")
        return format_html('<a href="{}">{}</a>', reverse("admin:auth_user_password_change", args=[user.pk]), words)

    def get_readonly_fields(self, request: Any, user: User | None = None) -> list[str]:
        # So that one admin is always left.
        return [
            "password_link",
            *(["is_active", "is_superuser", "is_auditor", "is_service", "owners"] if user == request.user else []),
        ]

    def has_delete_permission(self, request: Any, user: User | None = None) -> bool:
        return user != request.user and super().has_delete_permission(request, user)

    def consequences(self, user: User) -> list[str]:
        said = [
            gettext("Their chats, files, assistants, servers and tokens are deleted too."),
            gettext("Their calls and decisions stay, as evidence."),
            gettext("To shut them out and keep everything, clear Active on their page instead."),
        ]
        if reports := ", ".join(user.reports.order_by("username").values_list("username", flat=True)):
            said.insert(-1, gettext("This leaves %(people)s without a manager.") % {"people": reports})
        return said

    def save_model(self, request: Any, user: User, form: Any, change: bool) -> None:
        actions.save_user(user, form.cleaned_data.get("groups"), request.user)

    def log_change(self, request: Any, user: User, message: Any) -> Any:
        if request.resolver_match.url_name == "auth_user_password_change":  # that view has no `save_model`
            passwords.set_by_admin(user, request.user)
        return super().log_change(request, user, message)

    @admin.action(description=gettext_lazy("Revoke their API tokens"))
    def revoke_tokens(self, request: Any, users: QuerySet[User]) -> None:
        for user in users:
            tokens.revoke_tokens(user, request.user)
        self.message_user(request, gettext("Their API tokens no longer work."))

    @admin.action(description=gettext_lazy("Turn off their two-factor sign-in"))
    def reset_second_factor(self, request: Any, users: QuerySet[User]) -> None:
        with flashing_refusals(request):
            two_factor.reset(list(users), request.user)
            self.message_user(request, gettext("They sign in without a code, and can set up a new authenticator."))

    @admin.action(description=gettext_lazy("Disconnect their single sign-on"))
    def disconnect_sso(self, request: Any, users: QuerySet[User]) -> None:
        with flashing_refusals(request):
            with locks.policy():
                for user in users:
                    identities.disconnect(user, request.user)
            words = gettext("They are disconnected. Set a password for those who should still sign in.")
            self.message_user(request, words)


class GroupForm(forms.ModelForm[Group]):
    def clean_name(self) -> str:
        # `sayso apply` finds a group in any case, so two spellings would make its reviewers ambiguous.
        name = " ".join(self.cleaned_data["name"].split())
        if Group.objects.filter(name__iexact=name).exclude(pk=self.instance.pk).exists():
            raise forms.ValidationError(gettext("Another group has this name."))
        return name


@admin.register(Group)
class GroupAdmin(PlainAdmin[Group]):
    save_action = staticmethod(actions.save_group)
    delete_action = staticmethod(actions.delete_group)
    form = GroupForm
    fields = ["name"]
    list_display = ["name", "members"]

    @admin.display(description=gettext_lazy("Active members"))
    def members(self, group: Group) -> int:
        return group.user_set.filter(is_active=True).count()

    def response_add(self, request: Any, group: Group, post_url_continue: str | None = None) -> HttpResponse:
        if "_save" not in request.POST or "_popup" in request.POST:
            return super().response_add(request, group, post_url_continue)
        self.message_user(request, gettext("The group is added. Invite its members here."))
        return redirect("people")

    def consequences(self, group: Group) -> list[str]:
        said = [gettext("Its members keep their accounts, and lose what was shared with the group.")]
        if Budget.objects.filter(group=group).exists():
            said.append(gettext("Its budget is deleted too, and no longer limits what they spend."))
        for account in User.objects.filter(owners=group):
            words = gettext("The service account %(name)s loses its owners. Nobody decides for it until it has others.")
            said.append(words % {"name": account.username})
        return said

    def get_deleted_objects(self, groups: Any, request: Any) -> Any:
        deleted, counts, forbidden, protected = super().get_deleted_objects(groups, request)
        # A server or model that lost its only group would be offered to everyone.
        for group in groups:
            protected += [gettext("Shared server: %(server)s") % {"server": each} for each in group.server_set.all()]
            protected += [gettext("Model: %(model)s") % {"model": each} for each in group.chatmodel_set.all()]
        return deleted, counts, forbidden, protected
