"""Which account an outside identity signs in to, and what its claims make of that account."""

import logging
import re
import unicodedata
from dataclasses import dataclass
from itertools import count
from typing import Any

from allauth.socialaccount.models import SocialAccount
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.utils.translation import gettext

from chatapp.accounts import invitations, managers, two_factor
from chatapp.accounts.actions import ensure_group, follow_manager_claims, keeping_an_admin, save_user
from chatapp.accounts.models import User
from chatapp.accounts.tokens import revoke_tokens
from chatapp.audit.actions import record
from chatapp.lib import locks
from chatapp.lib.data import as_object
from chatapp.lib.environment import Oidc
from chatapp.lib.errors import Conflict, Forbidden, Refused

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Identity:
    oidc: Oidc
    subject: str
    username: str
    email: str
    is_verified: bool
    groups: frozenset[str]  # as the provider names them
    has_too_many_groups: bool = False  # so the provider sent none of those that Sayso goes by
    manager: str = ""  # their subject, address or user name

    @classmethod
    def read(cls, oidc: Oidc, id_token: dict[str, Any], userinfo: dict[str, Any]) -> "Identity":
        if not id_token.get("sub") or userinfo.get("sub") != id_token["sub"]:
            raise Refused(gettext("The identity provider sent no ID token, or one about someone else."))
        claims = id_token | userinfo
        email = _valid_email(claims.get("email"))
        groups = _claim(claims, oidc.groups_claim)
        return cls(
            oidc,
            subject=str(claims["sub"]),
            username=str(claims.get("preferred_username") or claims.get("email") or claims.get("name") or ""),
            email=email,
            is_verified=_is_verified(email, [userinfo, id_token]),
            groups=frozenset(each for each in (groups if isinstance(groups, list) else [groups]) if type(each) is str),
            has_too_many_groups=oidc.uses_groups and groups is None and _is_left_out(claims, oidc.groups_claim),
            manager=_one_name(_claim(claims, oidc.manager_claim)) if oidc.manager_claim else "",
        )

    @property
    def is_admitted(self) -> bool:
        return not self.oidc.required_group or self.oidc.required_group in self.groups

    @property
    def is_expected(self) -> bool:
        """Whether the operator has said that such a person gets an account. A provider may let the whole world in."""
        named = {self.oidc.required_group, self.oidc.admin_group, *(theirs for theirs, _ in self.oidc.groups)} - {""}
        if "*" in self.oidc.domains or named & self.groups:
            return True
        domain = self.email.rpartition("@")[2]
        return self.is_verified and domain.isascii() and domain.lower() in self.oidc.domains

    @property
    def is_admin(self) -> bool:
        return bool(self.oidc.admin_group) and self.oidc.admin_group in self.groups


def _claim(claims: Any, path: str) -> Any:
    """A name may hold dots (Auth0's are URLs), or be a path (Keycloak's `realm_access.roles`)."""
    if not isinstance(claims, dict):
        return None
    first, _, rest = path.partition(".")
    return claims[path] if path in claims else _claim(claims.get(first), rest)


def _one_name(claim: object) -> str:
    """Keycloak sends a directory's attribute as a list. What cannot name one person names nobody."""
    if isinstance(claim, list) and len(claim) == 1:
        [claim] = claim
    if type(claim) not in (str, int):
        return ""
    name = str(claim).strip()
    return name if name.isprintable() and len(name) <= 255 else ""


def _is_left_out(claims: dict[str, Any], name: str) -> bool:
    """Past 200 groups, Entra sends one of these two markers in place of the claim."""
    return name in as_object(claims.get("_claim_names")) or (name == "groups" and _is_true(claims.get("hasgroups")))


def _is_verified(email: str, answers: list[dict[str, Any]]) -> bool:
    """One answer's "verified" says nothing of another's address. Entra has its own claim, in the ID token alone."""
    for answer in answers:
        if str(answer.get("email")).lower() == email.lower():
            for name in ("email_verified", "xms_edov"):
                if name in answer:
                    return _is_true(answer[name])
    return False


def _is_true(claim: object) -> bool:
    return str(claim).lower() in ("true", "1")


def too_many_groups() -> str:
    return gettext(
        "You are in too many groups for the identity provider to send, so Sayso counts you in none of them. "
        "An admin can have it send only the groups that are assigned to Sayso."
    )


def _valid_email(value: object) -> str:
    try:
        validate_email(str(value))
    except ValidationError:
        return ""
    return str(value) if len(str(value)) <= 254 else ""


def sign_in(identity: Identity) -> User:
    """Raises Refused. Someone who is turned away has still lost their groups, sessions and API tokens."""
    with locks.policy():
        user = _owner(identity)
        if user:
            _check_is_a_person(user)
            _follow(user, identity)
        elif identity.is_admitted:
            user = _by_email(identity) or _new_user(identity)
            _connect(user, identity)
    if identity.has_too_many_groups and not identity.is_admitted:
        raise Forbidden(too_many_groups())
    if not user or not identity.is_admitted:
        raise Forbidden(gettext("Your account at the identity provider is not in the group that may use Sayso."))
    if not user.is_active:
        raise Forbidden(gettext("Your Sayso account is closed. An admin can open it again."))
    return user


@locks.policy()
def connect(user: User, identity: Identity) -> None:
    """For someone who has shown that both are theirs."""
    two_factor.check_proven(user)
    user.refresh_from_db()
    _check_is_a_person(user)
    if _owner(identity) or user.has_sign_on:
        raise Conflict(gettext("This identity or your account is already connected. An admin can disconnect it."))
    if identity.has_too_many_groups:
        raise Forbidden(too_many_groups())
    if not identity.is_admitted:
        raise Forbidden(gettext("This identity is not in the group that may use Sayso."))
    if user.is_admin and identity.oidc.admin_group and not identity.is_admin:
        raise Forbidden(
            gettext("This identity is not in the admins' group, so connecting it would end your admin rights.")
        )
    _connect(user, identity)


@keeping_an_admin()
def disconnect(user: User, actor: User) -> None:
    if SocialAccount.objects.filter(user=user).delete()[0]:
        record("user.sso_disconnected", user, actor)
        follow_manager_claims(user)


def _owner(identity: Identity) -> User | None:
    return User.objects.filter(
        pk__in=SocialAccount.objects.filter(provider=identity.oidc.issuer, uid=identity.subject).values("user")
    ).first()


def _check_is_a_person(user: User) -> None:
    if user.is_service:
        raise Forbidden(gettext("This identity leads to a service account, which cannot sign in. Ask an admin."))


def _by_email(identity: Identity) -> User | None:
    """An account has only a confirmed address: by an admin, by a mailed link, or by a provider that verified it."""
    found = User.objects.with_email(identity.email)
    if not found:
        return None
    user = found[0]
    _check_is_a_person(user)
    is_same = len(found) == 1 and user.email.lower() == identity.email.lower()  # PostgreSQL folds a dotless i to I
    if is_same and identity.is_verified and not user.has_sign_on and (identity.is_admin or not user.is_admin):
        return user
    # Not a second account either, which would give one person two votes.
    words = gettext(
        "A Sayso account already has your email address. Sign in with its password and connect %(name)s "
        "on the account page, or ask an admin."
    )
    raise Conflict(words % {"name": identity.oidc.name})


def _new_user(identity: Identity) -> User:
    invitation = invitations.sent_to(identity.email) if identity.is_verified else None
    if not invitation and not identity.is_expected:
        logger.warning(
            "Sign-on made no account for %a, who has no invitation, is in no group that Sayso knows, and has no "
            "verified address in SAYSO_OIDC_DOMAINS.",
            identity.username[:200],
        )
        raise Forbidden(_why_no_account(identity))
    wanted = re.sub(r"[^\w.@+-]+", "-", unicodedata.normalize("NFKC", identity.username)).strip("-")[:130] or "user"
    names = (f"{wanted}+sso{number if number > 1 else ''}" if number else wanted for number in count())
    user = User(username=next(name for name in names if not User.objects.filter(username__iexact=name).exists()))
    user.chose_name = True
    if invitation:
        invitations.use(invitation, user)
    else:
        save_user(user, None, None)
    return user


def _why_no_account(identity: Identity) -> str:
    if identity.has_too_many_groups:
        return too_many_groups()
    if identity.is_verified and identity.email:
        words = gettext("You have no Sayso account yet. Ask an admin to invite %(email)s, then sign in again.")
        return words % {"email": identity.email}
    return gettext(
        "You have no Sayso account yet, and the identity provider sent no verified email address. "
        "Ask an admin for an invitation link, or to add you to a group that may use Sayso."
    )


def _connect(user: User, identity: Identity) -> None:
    SocialAccount.objects.create(user=user, provider=identity.oidc.issuer, uid=identity.subject)
    record("user.sso_connected", user, user)
    _follow(user, identity)
    follow_manager_claims(user)


def _follow(user: User, identity: Identity) -> None:
    """The provider decides the groups that the operator mapped, and no others."""
    mapped = [(theirs, ensure_group(ours)) for theirs, ours in identity.oidc.groups]
    claimed = {group for theirs, group in mapped if theirs in identity.groups and identity.is_admitted}
    had = set(user.groups.all())
    groups = had - {group for _, group in mapped} | claimed
    before = (user.is_superuser, user.email, user.password, user.manager_id)
    if identity.oidc.manager_claim:
        user.manager_claim = identity.manager if identity.is_admitted else ""
        user.save(update_fields=["manager_claim"])
        user.manager = managers.claimed_for(user)
    if identity.oidc.admin_group and not user.is_auditor:  # An auditor stays one until an admin says otherwise.
        user.is_superuser = identity.is_admin and identity.is_admitted
    if identity.is_verified and identity.email and not User.objects.with_email(identity.email):
        user.email = identity.email
    # A password would be a way in that skips the claims. Admins keep theirs for when the provider is down.
    # Each unusable password is a new one, which ends the sessions that began under the last.
    keeps_password = user.is_admin and user.has_usable_password()
    if not keeps_password and (user.has_usable_password() or not identity.is_admitted):
        user.set_unusable_password()
    if not identity.is_admitted:
        revoke_tokens(user, None)
    if groups != had or before != (user.is_superuser, user.email, user.password, user.manager_id):
        save_user(user, groups, None)
