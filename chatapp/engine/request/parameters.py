"""A chat's options as request parameters. Each is sent only when set, and only to a provider that takes it."""

from typing import Any

from chatapp.chats.options import Options
from chatapp.lib.data import Data
from chatapp.providers.kinds import HOSTED_TOOLS, Ability
from chatapp.providers.models import Provider

_EXTRA_OUTPUT: dict[Ability, str] = {
    "web_search": "web_search_call.action.sources",
    "code_interpreter": "code_interpreter_call.outputs",
}


def settings(options: Options, provider: Provider) -> Data:
    stores, reasoning = options.stores_at(provider), _reasoning(options, provider)
    include = [_EXTRA_OUTPUT[tool] for tool in _EXTRA_OUTPUT if options.uses(tool, provider)]
    if reasoning and not stores:
        include.append("reasoning.encrypted_content")
    return _only_set(
        temperature=options.temperature,
        top_p=options.top_p,
        max_output_tokens=options.max_output_tokens,
        store=options.store if stores else False,
        reasoning=reasoning,
        include=include if include and provider.can("include") else None,
    )


def _reasoning(options: Options, provider: Provider) -> Data | None:
    """Only a chosen effort shows that the model reasons. One that does not would refuse a request for summaries."""
    if not options.reasoning_effort or not provider.can("reasoning_effort"):
        return None
    sums_up = options.reasoning_effort != "none" and provider.can("reasoning_summaries")
    return _only_set(effort=options.reasoning_effort, summary="auto" if sums_up else None)


def hosted_tools(options: Options, provider: Provider, file_ids: list[str]) -> list[Data]:
    location = _only_set(
        country=options.search_country,
        region=options.search_region,
        city=options.search_city,
        timezone=options.search_timezone,
    )
    details = {
        "web_search": _only_set(
            search_context_size=options.search_context_size,
            user_location={"type": "approximate", **location} if location else None,
        ),
        "code_interpreter": {"container": _only_set(type="auto", file_ids=file_ids or None)},
    }
    return [{"type": tool, **details.get(tool, {})} for tool in options.hosted_tools if provider.can(tool)]


def left_out(options: Options, provider: Provider) -> list[str]:
    """What the chat asks for and does not get, in words for its owner."""
    names = [HOSTED_TOOLS[tool] for tool in options.hosted_tools if not provider.can(tool)]
    if options.reasoning_effort and not provider.can("reasoning_effort"):
        names.append("Reasoning effort")
    if options.store and not provider.stores:
        names.append("Storing responses")
    return [f"{name} was left out. {provider.title} is not set up for it." for name in names]


def _only_set(**values: Any) -> Data:
    return {name: value for name, value in values.items() if value is not None}
