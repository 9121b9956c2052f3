from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from django.contrib.auth.models import Group
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from chatapp import jobs, live
from chatapp.accounts import managers
from chatapp.accounts.models import EmailClaim, Invitation, SetUpLink, User
from chatapp.accounts.names import find_group
from chatapp.accounts.tokens import revoke_tokens
from chatapp.audit.actions import record
from chatapp.lib import locks
from chatapp.lib.errors import Conflict, Refused
from chatapp.live import topics

NO_ADMIN_LEFT = gettext_lazy(
    "That would leave no admin who can sign in. First see that another admin has a password or single sign-on."
)


def admins_who_can_sign_in() -> list[User]:
    return [admin for admin in User.objects.admins() if admin.has_usable_password() or admin.has_sign_on]


@contextmanager
def keeping_an_admin() -> Iterator[None]:
    """A transaction that is undone, with Refused, if it takes away the last admin who can sign in."""
    with locks.policy():
        had_one = bool(admins_who_can_sign_in())
        yield
        if had_one and not admins_who_can_sign_in():
            raise Refused(NO_ADMIN_LEFT)


@locks.policy()
def save_user(user: User, groups: Iterable[Group] | None, actor: User | None) -> None:
    """Without an actor, the caller sees to it that an admin is left. The identity provider may demote the last one."""
    user.is_staff = user.is_admin
    if not user.password or (user.is_service and user.has_usable_password()):
        user.set_unusable_password()
    user.full_clean()
    before = User.objects.filter(pk=user.pk).first() or user
    if before.manager_id != user.manager_id and user.manager != managers.claimed_for(user):
        user.manager_claim = ""  # An admin's choice holds until the next sign-on.
    if actor:
        with keeping_an_admin():
            user.save()
    else:
        user.save()
    if groups is not None:
        # `set` keeps the rows of the memberships that stay, and a vote counts only while its voter's row does.
        user.groups.set(groups)
    if before.email != user.email:
        EmailClaim.objects.filter(user=user).delete()
    if user.is_admin:
        SetUpLink.replace()
    _record_saved(user, actor)
    if user.is_service:
        _release_reports(user, actor)
    follow_manager_claims(user)
    # On their return too: a request that was under way when they lost the right may have made one more.
    has_new_role = (before.is_service, before.is_auditor) != (user.is_service, user.is_auditor)
    if not (before.is_active and user.is_active) or has_new_role:
        revoke_tokens(user, actor)
    for group_id in {before.owners_id, user.owners_id} - {None}:
        live.publish(topics.group(group_id), "calls")
    if not all(each.is_active and each.is_admin for each in (before, user)):
        for invitation in Invitation.objects.filter(invited_by=user):
            revoke_invitation(invitation, actor)
    _rights_changed(user)


def _record_saved(user: User, actor: User | None) -> None:
    group_ids = sorted(group.pk for group in user.groups.all())
    record(
        "user.saved",
        user,
        actor,
        admin=user.is_admin,
        active=user.is_active,
        groups=group_ids,
        private_addresses=user.private_addresses,
        service=user.is_service,
        owners=user.owners_id,
        auditor=user.is_auditor,
        manager=user.manager_id,
    )


@keeping_an_admin()
def delete_user(user: User, actor: User) -> None:
    record("user.deleted", user, actor)
    _release_reports(user, actor)
    _rights_changed(user)
    user.delete()


def _release_reports(manager: User, actor: User | None) -> None:
    for report in manager.reports.all():
        _set_manager(report, None, actor)


def follow_manager_claims(user: User) -> None:
    """For when this account's name, address or identity has changed. The caller holds the policy lock."""
    for report in managers.whose_claim_concerns(user):
        manager = managers.claimed_for(report)
        if manager != report.manager:
            _set_manager(report, manager, None)


def _set_manager(report: User, manager: User | None, actor: User | None) -> None:
    report.manager = manager
    report.save(update_fields=["manager"])
    _record_saved(report, actor)
    _rights_changed(report)


@locks.policy()
def revoke_invitation(invitation: Invitation, actor: User | None) -> None:
    record("invitation.revoked", invitation, actor)
    invitation.delete()


def _rights_changed(user: User) -> None:
    recheck_account(user)
    jobs.enqueue("review_open_calls")


def recheck_account(user: User) -> None:
    """Have this user's open pages check again that they are signed in, and what they may see."""
    live.publish(topics.user(user.pk), "account")


def has_admin() -> bool:
    return User.objects.admins().exists()


@locks.policy()
def create_first_admin(user: User) -> None:
    if has_admin():
        raise Conflict(_("Sayso is already set up. Sign in instead."))
    user.is_superuser = True
    save_user(user, None, actor=None)


@locks.policy()
def save_group(group: Group, actor: User | None) -> None:
    group.full_clean()
    group.save()
    record("group.saved", group, actor)


def ensure_group(name: str, actor: User | None = None) -> Group:
    """For the operator's and the admins' names, which make a group when it is first named."""
    if not (group := find_group(name)):
        save_group(group := Group(name=" ".join(name.split())), actor)
    return group


@locks.policy()
def delete_group(group: Group, actor: User) -> None:
    record("group.deleted", group, actor)
    for member in group.user_set.all():
        recheck_account(member)
    group.delete()
    jobs.enqueue("review_open_calls")
