"""Going on when a provider refuses part of a request.

The part that the refusal names is left out of the turn's next request, on trial. If that one is accepted, the provider
is remembered to refuse the part. The next request is an ordinary step, so its approvals pass the gate again.
"""

from dataclasses import dataclass, field

from django.db import transaction

from chatapp.conversations import turns
from chatapp.conversations.models import Call, Turn
from chatapp.engine import context, optional_parts
from chatapp.engine.optional_parts import CHAIN, Part
from chatapp.engine.toolset import Toolset, function_name
from chatapp.lib.data import Data
from chatapp.lib.digest import fingerprint
from chatapp.lib.threads import in_thread
from chatapp.providers import blame, chaining, discovery, lessons
from chatapp.providers.errors import ModelError
from chatapp.providers.kinds import HOSTED_TOOLS
from chatapp.providers.reading import Reading
from chatapp.providers.sizes import tokens_in
from chatapp.usage import actions as usage

MOST_SUSPECTS = 50
MOST_PROBES = 40  # requests in search of the tools that a provider refuses without naming them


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
    notices: list[str] = field(default_factory=list)


def adapt(turn: Turn, toolset: Toolset, body: Data, sending: list[Call]) -> Adaptation:
    """Takes out of a request, which has no input yet, what its provider is known or suspected to refuse."""
    provider, model = toolset.model.provider, toolset.model.name
    last = context.last_exchange.first(turn)
    suspects = last.retry_without if last else None
    adapted = Adaptation(turn, toolset, body, bool(sending), suspects or [], is_repeat=suspects is not None)
    for part in [*optional_parts.parameters_of(body, toolset), *optional_parts.tools_of(body, toolset, sending)]:
        if part.subject in adapted.suspects:
            adapted.on_trial.append(part)
        elif _is_known_to_be_refused(toolset, part):
            adapted.notices.append(part.notice)
        else:
            adapted.kept.append(part)
            continue
        adapted.body = part.remove(adapted.body)
    if CHAIN.subject in adapted.suspects:
        adapted.on_trial.append(CHAIN)
    else:
        adapted.may_chain = chaining.may_chain(provider, model)
    return adapted


def _is_known_to_be_refused(toolset: Toolset, part: Part) -> bool:
    provider, model = toolset.model.provider, toolset.model.name
    if not part.function:
        return part.name in provider.defaults.refuses or provider.refuses(part.subject, model)
    # A server that mends its tool gets another try.
    known = provider.recall(f"refuses {part.subject}", model)
    return known is not None and known == _version(part)


def _version(part: Part) -> str | bool:
    return fingerprint(part.function)[:8] if part.function else True


async def learn(adapted: Adaptation, sent: Data, reading: Reading) -> None:
    """Note what the answer to a request shows. If asking again may help, the error says without what."""
    model, error = adapted.toolset.model, reading.error
    # A request that is too long has passed the other checks. Were that forgotten, the two refusals could take turns.
    if adapted.on_trial and (not error or reading.has_output or error.too_long):
        await in_thread(_confirm, adapted)
    if not error:
        if adapted.toolset.stores:
            await chaining.learn_from(model.provider, model.name, reading)
        return
    error.is_repeat = adapted.is_repeat
    # An approval goes out again only if the provider's status proves that it was not accepted.
    if not error.is_complaint or reading.has_output or (adapted.has_approvals and not error.refused):
        return
    error.refused = True
    if len(adapted.suspects) < MOST_SUSPECTS and (blamed := await _find_blamed(adapted, sent, error)):
        error.retry_without = [*adapted.suspects, *(part.subject for part in blamed)]


@transaction.atomic
def _confirm(adapted: Adaptation) -> None:
    model = adapted.toolset.model
    turn = Turn.objects.filter(pk=adapted.turn.pk).first()
    for part in adapted.on_trial:
        scope = "" if part.is_for_all_models else model.name
        lessons.remember(model.provider, f"refuses {part.subject}", _version(part), model=scope)
        if turn and part.notice:
            turns.add_notice(turn, part.notice)


async def _find_blamed(adapted: Adaptation, sent: Data, error: ModelError) -> list[Part]:
    tools = [part for part in adapted.kept if part.function]
    if blame.is_about_a_schema(error):
        named = blame.named_function(error, [part.function or {} for part in tools], sent.get("tools", []))
        return [part for part in tools if named and part.function is named] or await _Search(adapted).among(tools)
    parameters = [CHAIN] * (CHAIN.name in sent) + [part for part in adapted.kept if not part.function]
    names = blame.named_parameters(error, [part.name for part in parameters])
    blamed = [part for part in parameters if part.name in names]
    if all(part.name in HOSTED_TOOLS for part in blamed):
        return blamed
    return blamed[:1]  # a complaint about a setting often mentions what it belongs to, which comes later in the list


@dataclass
class _Search:
    """Halving the tools with short requests. Hosted ones go as plain functions, so that nothing can run."""

    adapted: Adaptation
    left: int = MOST_PROBES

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
            await in_thread(transaction.atomic(usage.charge_aside), owner, model, tokens_in(functions), trial.usage, 0)
        if trial.problem and not blame.is_about_a_schema(trial.problem):
            self.left = 0  # something else is wrong, and the other answers would mean nothing
            return False
        return bool(trial.problem)
