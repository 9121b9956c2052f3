import secrets
from collections.abc import Iterable

from django.contrib.auth.models import Group
from django.db import transaction

from chatapp import jobs, live
from chatapp.accounts.models import Token, User
from chatapp.audit.actions import record
from chatapp.lib.errors import Conflict
from chatapp.live import topics


@transaction.atomic
def save_user(user: User, groups: Iterable[Group] | None, actor: User | None) -> None:
    user.is_staff = user.is_admin
    if not user.password:
        user.set_unusable_password()
    user.full_clean()
    user.save()
    if groups is not None:
        user.groups.set(groups)
    group_ids = sorted(group.pk for group in user.groups.all())
    record(
        "user.saved",
        user,
        actor,
        admin=user.is_admin,
        active=user.is_active,
        groups=group_ids,
        private_addresses=user.private_addresses,
    )
    _rights_changed(user)


@transaction.atomic
def delete_user(user: User, actor: User) -> None:
    record("user.deleted", user, actor)
    _rights_changed(user)
    user.delete()


def _rights_changed(user: User) -> None:
    recheck_account(user)
    jobs.enqueue("review_open_calls")


def recheck_account(user: User) -> None:
    """Have this user's open pages check again that they are signed in, and what they may see."""
    live.publish(topics.user(user.pk), "account")


def has_admin() -> bool:
    return User.objects.filter(is_superuser=True, is_active=True).exists()


@transaction.atomic
def create_first_admin(user: User) -> None:
    if has_admin():
        raise Conflict("Sayso is already set up. Sign in instead.")
    user.is_superuser = True
    save_user(user, None, actor=None)


@transaction.atomic
def save_group(group: Group, actor: User | None) -> None:
    group.full_clean()
    group.save()
    record("group.saved", group, actor)


@transaction.atomic
def delete_group(group: Group, actor: User) -> None:
    record("group.deleted", group, actor)
    for member in group.user_set.all():
        recheck_account(member)
    group.delete()
    jobs.enqueue("review_open_calls")


@transaction.atomic
def create_token(user: User) -> str:
    secret = f"sayso_{secrets.token_urlsafe(32)}"
    record("token.created", Token.objects.create(user=user, sha256=Token.hash(secret)), user=user.pk)
    return secret


@transaction.atomic
def revoke_tokens(user: User, actor: User) -> None:
    for token in user.tokens.all():
        record("token.revoked", token, actor, user=user.pk)
        token.delete()
