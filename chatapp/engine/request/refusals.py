"""Going on when a provider refuses part of a request.

The part that the refusal names is left out of the turn's next request, on trial. If that one is accepted, the part
stays out for the rest of the turn. The next request is an ordinary step, so its approvals pass the gate again.

A refusal can be a passing fault, and the part that it seems to name can be the wrong one. So for other turns a part is
only suspected at first. It is remembered once a second turn, too, was refused with it and accepted without, and no
request that held it was accepted in between. Until then it costs each turn one refused request.
"""

from dataclasses import dataclass, field

from chatapp.calls import states
from chatapp.calls.models import Call
from chatapp.chats import turns
from chatapp.chats.models import Turn
from chatapp.engine.request import optional_parts
from chatapp.engine.request.optional_parts import CHAIN, Part, Sharing
from chatapp.engine.toolset import Toolset, function_name
from chatapp.lib import locks
from chatapp.lib.data import Data
from chatapp.lib.related import related
from chatapp.lib.threads import in_thread
from chatapp.providers import blame, chaining, discovery
from chatapp.providers.errors import ModelError
from chatapp.providers.kinds import HOSTED_TOOLS
from chatapp.providers.models import ChatModel
from chatapp.providers.reading import Reading
from chatapp.providers.sizes import tokens_in
from chatapp.usage import actions as usage

REMEMBERED = "Sayso remembers this from earlier requests. An admin can make it forget, on the provider's page."
MOST_PROBES = 40  # requests in search of the tools that a provider refuses without naming them
BY_TRIAL = "trial"  # a witness that is not a turn: a request that held only this tool


@dataclass
class Adaptation:
    turn: Turn
    toolset: Toolset
    body: Data
    has_approvals: bool
    suspects: list[str]  # the subjects that this turn's refusals have named since its last accepted request
    is_repeat: bool  # Sayso asks again of its own accord
    may_chain: bool = False
    kept: list[Part] = field(default_factory=list)
    on_trial: list[Part] = field(default_factory=list)


def adapt(turn: Turn, toolset: Toolset, body: Data, sending: list[Call]) -> Adaptation:
    """Takes out of a request, which has no input yet, what its provider is known or suspected to refuse."""
    provider, model = toolset.model.provider, toolset.model.name
    suspects, settled = _review_refusals(turn)
    adapted = Adaptation(turn, toolset, body, bool(sending), suspects or [], is_repeat=suspects is not None)
    for part in [*optional_parts.parameters_of(body, toolset), *optional_parts.tools_of(body, toolset, sending)]:
        if part.subject in adapted.suspects:
            adapted.on_trial.append(part)
        elif part.subject in settled or (not part.function and part.name in provider.defaults.refuses):
            turns.add_notice(turn, part.notice)
        elif provider.recall(f"refuses {part.subject}", model) == part.version:
            turns.add_notice(turn, part.notice and f"{part.notice} {REMEMBERED}")
        else:
            adapted.kept.append(part)
            continue
        adapted.body = part.remove(adapted.body)
    if CHAIN.subject in adapted.suspects:
        adapted.on_trial.append(CHAIN)
    elif CHAIN.subject not in settled:
        adapted.may_chain = chaining.may_chain(provider, model)
    return adapted


def _review_refusals(turn: Turn) -> tuple[list[str] | None, set[str]]:
    """The subjects that the next request is to try going without, and those that the turn already goes without."""
    suspects: list[str] | None = None
    settled: set[str] = set()
    for exchange in related(turn, "exchanges"):
        # One that is too long may have passed the other checks. Were that forgotten, two refusals could take turns.
        if not exchange.error or exchange.too_long:
            settled.update(suspects or [])
        suspects = exchange.retry_without
    return suspects, settled


async def learn(adapted: Adaptation, sent: Data, reading: Reading) -> None:
    """Note what the answer to a request shows. If asking again may help, the error says without what."""
    model, error = adapted.toolset.model, reading.error
    if not error or reading.has_output:
        cleared = [part for part in adapted.kept if _witness(model, part)]
        if adapted.on_trial or cleared:
            await in_thread(_note_acceptance, adapted, cleared)
    if not error:
        if adapted.toolset.stores:
            await chaining.learn_from(model.provider, model.name, reading)
        return
    error.is_repeat = adapted.is_repeat
    # An approval goes out again only if the provider's status proves that it was not accepted.
    if not error.is_complaint or reading.has_output or (adapted.has_approvals and not error.refused):
        return
    error.refused = True
    if blamed := await _find_blamed(adapted, sent, error):
        error.retry_without = [*adapted.suspects, *(part.subject for part in blamed)]


@locks.transaction()
def _note_acceptance(adapted: Adaptation, cleared: list[Part]) -> None:
    states.lock_run(adapted.turn.pk)
    model, witness = adapted.toolset.model, str(adapted.turn.pk)
    turn = Turn.objects.filter(pk=adapted.turn.pk).first()
    for part in cleared:
        _clear(model, part)
    for part in adapted.on_trial:
        if part.sharing is Sharing.AT_ONCE:
            model.provider.remember(f"refuses {part.subject}")
        elif _witness(model, part) not in ("", witness):
            model.provider.remember(f"refuses {part.subject}", part.version, model=model.name)
            _clear(model, part)
        elif part.subject == adapted.suspects[-1]:  # the request was still refused without each of the others
            _suspect(model, part, witness)
        if turn:
            turns.add_notice(turn, part.notice)


async def _find_blamed(adapted: Adaptation, sent: Data, error: ModelError) -> list[Part]:
    if blame.is_about_a_schema(error):
        return await _find_blamed_tools(adapted, sent, error)
    parameters = [CHAIN] * (CHAIN.name in sent) + [part for part in adapted.kept if not part.function]
    names = blame.named_parameters(error, [part.name for part in parameters])
    blamed = [part for part in parameters if part.name in names]
    if all(part.name in HOSTED_TOOLS for part in blamed):
        return blamed
    return blamed[:1]  # a complaint about a setting often mentions what it belongs to, which comes later in the list


async def _find_blamed_tools(adapted: Adaptation, sent: Data, error: ModelError) -> list[Part]:
    model, tools = adapted.toolset.model, [part for part in adapted.kept if part.function]
    functions = [part.function or {} for part in tools]
    if named := blame.named_function(error, functions, sent.get("tools", [])):
        part = next(part for part in tools if part.function is named)
        if named in blame.quoted_functions(error, functions):
            await in_thread(_suspect, model, part, str(adapted.turn.pk))
        return [part]
    search = _Search(adapted)
    found = await search.among(tools)
    if search.has_passed:  # otherwise the provider may be refusing everything for a while
        for part in found:
            await in_thread(_suspect, model, part, BY_TRIAL)
    return found


@dataclass
class _Search:
    """Halving the tools with short requests. Hosted ones go as plain functions, so that nothing can run."""

    adapted: Adaptation
    left: int = MOST_PROBES
    has_passed: bool = False  # some tools were accepted

    async def among(self, tools: list[Part]) -> list[Part]:
        if not tools or not self.left or not await self._is_refused(tools):
            return []
        if len(tools) == 1:
            return tools
        middle = len(tools) // 2
        return [*await self.among(tools[:middle]), *await self.among(tools[middle:])]

    async def _is_refused(self, tools: list[Part]) -> bool:
        self.left -= 1
        model, owner = self.adapted.toolset.model, self.adapted.turn.conversation.owner
        # Two hosted servers can have a tool of the same name.
        functions = [
            {**(part.function or {}), "name": function_name(f"t{index}", part.name)} for index, part in enumerate(tools)
        ]
        trial = await discovery.try_model(model.provider, model.name, functions)
        if trial.usage is not None:
            await in_thread(usage.charge_aside, owner, model, tokens_in(functions), trial.usage, 0)
        if trial.problem and not blame.is_about_a_schema(trial.problem):
            self.left = 0  # something else is wrong, and the other answers would mean nothing
            return False
        self.has_passed |= not trial.problem
        return bool(trial.problem)


def _suspect(model: ChatModel, part: Part, witness: str) -> None:
    if part.sharing is Sharing.ONCE_PROVED and not _witness(model, part):
        model.provider.remember(_suspicion(part), [part.version, witness], model=model.name)


def _clear(model: ChatModel, part: Part) -> None:
    model.provider.remember(_suspicion(part), None, model=model.name)


def _witness(model: ChatModel, part: Part) -> str:
    """The turn or trial in which this part was refused before, if it is suspected."""
    found = model.provider.recall(_suspicion(part), model.name)
    return str(found[1]) if found and found[0] == part.version else ""


def _suspicion(part: Part) -> str:
    return f"once refused {part.subject}"
