"""Changing keys. A key is on the disk before the database names it, and leaves the disk only when nothing needs it.

So whatever step a kill interrupts, every secret can be read, and the same command finishes the work.
"""

from cryptography.fernet import Fernet
from django.conf import settings
from django.contrib.sessions.models import Session
from django.db.models import TextField, Value

from chatapp.audit.actions import record
from chatapp.audit.models import KeyMarks
from chatapp.lib import locks
from chatapp.lib.encryption import decrypt
from chatapp.lib.errors import Refused
from chatapp.lib.keys import Keys, mark, new_keys, write_keys
from chatapp.operations.keys import keyring


def _ring() -> tuple[Keys, list[str], str, list[str]]:
    """The file, and its encryption keys: those not yet used, the one in use, and those before it."""
    keys = keyring.on_file()
    place = [*map(mark, keys.encryption)].index(KeyMarks.objects.get().encryption)
    return keys, keys.encryption[:place], keys.encryption[place], keys.encryption[place + 1 :]


def _change(keys: Keys, **fields: object) -> None:
    write_keys(settings.KEYS_FILE, keys.model_copy(update=fields))


def status() -> list[str]:
    keys, spare, current, _ = _ring()
    held, unreadable = keyring.census(keys.encryption)
    roles = {current: "in use"} | dict.fromkeys(spare, "added, not yet in use")
    return [
        *(f"Encryption key {mark(key)}: {roles.get(key, 'old')}. Secrets: {held[key]:,}" for key in keys.encryption),
        f"Signing key {mark(keys.signing)}",
        *(f"No key reads {place}." for place in unreadable),
    ]


def add() -> str:
    """Put a key in the file that nothing uses yet, unless there is one. Returns its mark."""
    keys, spare, *_ = _ring()
    if not spare:
        spare = new_keys().encryption
        _change(keys, encryption=spare + keys.encryption)
    return mark(spare[0])


def rotate() -> tuple[str, int]:
    """Returns the mark of the key now in use, and how many secrets were moved to it."""
    _, spare, _, old = _ring()
    is_unfinished = bool(old and keyring.census(old)[0])
    if spare or not is_unfinished:
        if settings.SEVERAL_MACHINES and not spare:
            raise Refused("First run `sayso keys add`, and give every machine the new keys.json.")
        _switch(add())
    keys, _, current, _ = _ring()
    return mark(current), _encrypt_again(current, keys.encryption)


@locks.policy()
def _switch(new: str) -> None:
    marks = KeyMarks.objects.get()
    record("keys.rotated", marks, key=new, previous=marks.encryption)
    marks.encryption = new
    marks.save()


def retire() -> int:
    """Remove the keys before the one in use. Returns how many there were."""
    keys, spare, current, old = _ring()
    if old:
        _encrypt_again(current, keys.encryption)
        # The row comes first: after a kill, one row too many is better than a change without one.
        record("keys.retired", KeyMarks.objects.get(), keys=[*map(mark, old)])
        _change(keys, encryption=[*spare, current])
    return len(old)


def replace_signing() -> str:
    keys = keyring.on_file()
    _change(keys, signing=new_keys().signing, signing_version=keys.signing_version + 1)
    with locks.policy():
        Session.objects.all().delete()  # a process that still runs would go on accepting them
        return keyring.adopt().signing


def _encrypt_again(current: str, keys: list[str]) -> int:
    """A batch is read and written in one transaction, so no edit is lost. Raises Refused if some cannot be read."""
    count = 0
    for column in keyring.columns():
        after = None
        while True:
            with locks.policy():
                if not (rows := column.batch(after)):
                    break
                for after, token in rows:
                    if decrypt(token, [current]) is None and (plain := decrypt(token, keys)) is not None:
                        fresh = Value(Fernet(current).encrypt(plain).decode(), TextField())
                        count += column.model._base_manager.filter(pk=after).update(**{column.name: fresh})
    if unreadable := keyring.census(keys)[1]:
        raise Refused(
            f"No key in keys.json reads {len(unreadable):,} of the secrets, such as {unreadable[0]}. They and the old "
            "keys were left as they are. `sayso keys status` lists them."
        )
    return count
