"""When a refusal counts against everybody's chats.

A refusal can be a passing fault, and the part that it seems to name can be the wrong one. So a part is only suspected
at first. It is remembered once a second turn, too, was refused with it and accepted without, and no request that held
it was accepted in between. Until then it costs each turn one refused request.
"""

from chatapp.engine.request.optional_parts import Part, Sharing
from chatapp.providers.models import ChatModel

BY_TRIAL = "trial"  # a witness that is not a turn: a request that held only this tool


def is_proved(model: ChatModel, part: Part) -> bool:
    known = model.provider.recall(f"refuses {part.subject}", model.name)
    return known is not None and known == part.version


def suspect(model: ChatModel, part: Part, witness: str) -> None:
    if part.sharing is Sharing.ONCE_PROVED and not _witness(model, part):
        model.provider.remember(_suspicion(part), [part.version, witness], model=model.name)


def note_accepted_without(model: ChatModel, part: Part, witness: str, *, made_the_difference: bool) -> None:
    if part.sharing is Sharing.AT_ONCE:
        model.provider.remember(f"refuses {part.subject}")
    elif _witness(model, part) not in ("", witness):
        model.provider.remember(f"refuses {part.subject}", part.version, model=model.name)
        clear(model, part)
    elif made_the_difference:
        suspect(model, part, witness)


def is_suspected(model: ChatModel, part: Part) -> bool:
    return bool(_witness(model, part))


def clear(model: ChatModel, part: Part) -> None:
    model.provider.remember(_suspicion(part), None, model=model.name)


def _witness(model: ChatModel, part: Part) -> str:
    found = model.provider.recall(_suspicion(part), model.name)
    return str(found[1]) if found and found[0] == part.version else ""


def _suspicion(part: Part) -> str:
    return f"once refused {part.subject}"
