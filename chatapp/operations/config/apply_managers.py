"""The `manager` of each user in an `apply` file. It is set once all users are stored, so their order is free."""

from django.core.exceptions import ValidationError

from chatapp.accounts.actions import save_user
from chatapp.accounts.models import User
from chatapp.operations.config.declaration import Declaration, UserEntry


def set_manager(entry: UserEntry, declaration: Declaration) -> bool:
    """Whether that changed anything. Raises ValidationError."""
    if "manager" not in entry.model_fields_set:
        return False
    user = User.objects.get(username__iexact=entry.username)
    manager = _find(entry.manager) if entry.manager else None
    if manager == user.manager:
        return False
    if is_in_doubt(user, entry):
        raise in_doubt(user)
    if manager and not _is_address_of(manager, entry.manager):
        theirs = next((each for each in declaration.users if each.username.lower() == manager.username.lower()), None)
        if is_in_doubt(manager, theirs):
            words = f"“{manager.username}” chose that name, by single sign-on or invitation. Name them by their email."
            raise ValidationError({"manager": words})
    user.manager = manager
    save_user(user, None, None)
    return True


def is_in_doubt(user: User, entry: UserEntry | None) -> bool:
    """Whoever takes a name first must not come into the rights that the file later gives that name."""
    return user.chose_name and not (entry and _is_address_of(user, entry.email))


def in_doubt(user: User) -> ValidationError:
    return ValidationError(
        f"“{user.username}” chose that name, by single sign-on or invitation. Give their account's email too, "
        "or change them in the admin."
    )


def _is_address_of(user: User, text: str | None) -> bool:
    return bool(user.email) and user.email.lower() == (text or "").lower()


def _find(name: str) -> User:
    named = User.objects.filter(username__iexact=name).first()
    if named and not named.chose_name:
        return named
    holders = User.objects.with_email(name)
    if len(holders) == 1:
        return holders[0]
    if named:
        return named
    raise ValidationError({"manager": f"There is no user “{name}”."})
