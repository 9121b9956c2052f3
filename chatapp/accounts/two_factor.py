"""Codes from an authenticator app (RFC 6238), recovery codes, and requiring them of reviewers."""

import base64
import secrets
import unicodedata

from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from django.utils.translation import gettext, gettext_lazy

from chatapp.accounts import limits
from chatapp.accounts.models import SecondFactor, SignInPolicy, User
from chatapp.audit.actions import record
from chatapp.lib import locks
from chatapp.lib.errors import Conflict, Forbidden, Refused
from chatapp.lib.prepared import Remembered

STEP = 30
WRONG = gettext_lazy("This code is not right, or was used already.")
_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"  # none that can be taken for another


def totp(secret: str) -> TOTP:
    return TOTP(base64.b32decode(secret), 6, SHA1(), STEP)


def is_on(user: User) -> bool:
    return SecondFactor.objects.filter(user=user).exists()


def is_proven(user: User) -> bool:
    """Whether this request's session gave a code from the authenticator in use now, or its token was made with one."""
    return SecondFactor.objects.filter(user=user, pk=user.proven_factor_id or 0).exists()


@Remembered
def _strict_policy() -> QuerySet[SignInPolicy, int]:
    return SignInPolicy.objects.filter(reviewers_need_second_factor=True).values_list("pk", flat=True)


def is_required() -> bool:
    return bool(_strict_policy())


def why_not_review(user: User) -> str:
    """What keeps this request from speaking for a group of reviewers, or "" if nothing does."""
    if not is_required() or is_proven(user):
        return ""
    if not is_on(user):
        return gettext("Reviewers must use two-factor sign-in. Set it up on your account page.")
    if user.api_token:
        return gettext("Reviewers must use two-factor sign-in, and this token was made without it. Create a new token.")
    return gettext("Reviewers must use two-factor sign-in. Enter a code on your account page.")


def check_proven(user: User) -> None:
    """A browser that was signed in before the authenticator was set up must not be able to undo it."""
    if is_on(user) and not is_proven(user):
        raise Forbidden(gettext("This browser was signed in without a code. Enter one on your account page first."))


@locks.policy()
def turn_on(user: User, secret: str, code: str) -> SecondFactor:
    if is_on(user):
        raise Conflict(gettext("Two-factor sign-in is already on."))
    if not (step := _step_of(secret, _as_meant(code))):
        raise Refused(
            gettext("This code is not right. Check that your app has this key and that its clock is correct.")
        )
    factor = SecondFactor.objects.create(
        user=user, secret=secret, last_step=step, recovery_codes=_new_codes(), has_unseen_codes=True
    )
    record("two_factor.on", user, user)
    return factor


def verify(user: User, code: str) -> SecondFactor:
    """Use up a code of either kind. Raises Refused."""
    with limits.guess(limits.codes(user)), locks.transaction():
        locks.requester(user.pk)
        factor, code = SecondFactor.objects.filter(user=user).first(), _as_meant(code)
        if not factor:
            raise Conflict(gettext("Two-factor sign-in is off for this account."))
        left = [each for each in factor.recovery_codes if not constant_time_compare(_as_meant(each), code)]
        if left != factor.recovery_codes:
            factor.recovery_codes = left
            record("two_factor.recovery_code_used", user, user, left=len(left))
        elif (step := _step_of(factor.secret, code)) > factor.last_step:
            factor.last_step = step
        else:
            raise Refused(WRONG)
        factor.save()
        return factor


@locks.transaction()
def renew_recovery_codes(factor: SecondFactor) -> list[str]:
    locks.requester(factor.user_id)
    factor.recovery_codes = codes = _new_codes()
    factor.has_unseen_codes = True
    factor.save(update_fields=["recovery_codes", "has_unseen_codes"])
    record("two_factor.recovery_codes_renewed", factor.user, factor.user)
    return codes


@locks.transaction()
def note_codes_seen(user: User) -> None:
    locks.requester(user.pk)
    SecondFactor.objects.filter(user=user).update(has_unseen_codes=False)


@locks.policy()
def turn_off(user: User, actor: User | None) -> None:
    if is_on(user):
        SecondFactor.objects.filter(user=user).defer("secret", "recovery_codes").delete()
        limits.forget(limits.codes(user))
        record("two_factor.off", user, actor)


@locks.policy()
def reset(users: list[User], admin: User) -> None:
    check_proven(admin)
    for user in users:
        turn_off(user, admin)


@locks.policy()
def require_of_reviewers(is_needed: bool, admin: User) -> None:
    check_proven(admin)
    policy, _ = SignInPolicy.objects.update_or_create(pk=1, defaults={"reviewers_need_second_factor": is_needed})
    record("sign_in_policy.saved", policy, admin, reviewers_need_second_factor=is_needed)


def _step_of(secret: str, code: str) -> int:
    """The time step that gives this code, or 0. One step either way allows for slow hands and clocks."""
    now = int(timezone.now().timestamp()) // STEP
    steps = (now + 1, now, now - 1)
    return next((step for step in steps if constant_time_compare(totp(secret).generate(step * STEP), code)), 0)


def _as_meant(code: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", code))).lower()


def _new_codes() -> list[str]:
    return ["-".join("".join(secrets.choice(_LETTERS) for _ in range(5)) for _ in range(2)) for _ in range(10)]
