"""`sayso apply --check`: applying a file to an empty database that is then thrown away, and judging the outcome."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from django.apps import apps
from django.db import connection

from chatapp.notifications.models import Channel
from chatapp.operations.config import listings
from chatapp.operations.config.apply import prepare, write_rows
from chatapp.operations.config.declaration import Declaration
from chatapp.operations.config.listings import Listing, Source
from chatapp.operations.config.testing import Tests
from chatapp.operations.config.warnings import Warnings
from chatapp.policy.models import Rule
from chatapp.servers.models import Server, Tool
from chatapp.servers.offers import Kind


@dataclass(frozen=True)
class Findings:
    done: list[str]
    problems: list[str]


def make_tables() -> None:
    """Straight from the models, since running every migration would be most of a check's time."""
    with connection.schema_editor() as editor:
        for model in apps.get_models():
            if model._meta.managed and not model._meta.proxy:
                editor.create_model(model)


def check(declaration: Declaration, *, save_listings: bool = False) -> Findings:
    """Raises Refused for a file that `apply` would refuse, and OSError if a listing cannot be saved."""
    for index, channel in enumerate(declaration.channels):
        if channel.kind == Channel.Kind.APPRISE and declaration.unset_in("channels", index):
            channel.url = "json://unset.invalid"  # Each service has a form of its own, which no stand-in would fit.
    write_rows(declaration, prepare(declaration))
    sources = [
        Source(Server.objects.get(label=entry.label), entry.listing, declaration.unset_in("servers", index))
        for index, entry in enumerate(declaration.servers)
    ]
    found = listings.fetch(replace(source, file="") if save_listings else source for source in sources)
    done, problems = [], []
    for source in sources:
        label, listing = source.server.label, found[source.server.label]
        if listing.problem:
            hint = "" if source.file else " To check without it, name a saved listing under the key listing."
            problems.append(f"not checked: server {label}: {listing.problem}{hint}")
            continue
        Tool.objects.bulk_create(listing.tools)
        if source.server.previews and not listing.tools:
            problems.append(f"not checked: server {label}: It has previews, but lists no tools.")
        origin = f"from {source.file}" if source.file else "listed"
        if save_listings and source.file:
            listings.save(listing.tools, Path(source.file))
            origin = f"saved to {source.file}"
        elif save_listings:
            problems.append(f"not saved: server {label}: Name a file for it, as in listing: {label}.json.")
        done.append(f"server {label}: {_count(len(listing.tools), 'tool')}, {origin}")

    unchecked = list(_unchecked_rules(found))
    oddities = Warnings(declaration)
    warnings = [f"warning: {warning}" for warning in oddities.about_the_set_up()]
    done += oddities.notes()
    failures = Tests(declaration).run(found)
    done.append(f"rules: {len(declaration.rules) - len(unchecked)} of {len(declaration.rules)} checked")
    done.append(f"tests: {len(declaration.tests) - len(failures)} of {len(declaration.tests)} passed")
    return Findings(done, [*problems, *unchecked, *warnings, *failures])


def _unchecked_rules(found: dict[str, Listing]) -> Iterator[str]:
    """Without tools to hold it against, a misspelt rule gets no warning."""
    for rule in Rule.objects.select_related("server"):
        labels = [rule.server.label] if rule.server else list(found)
        needs_tools = rule.tool not in [kind.method for kind in Kind] and (rule.tool != "*" or rule.when)
        if unknown := [label for label in labels if found[label].problem]:
            yield f"not checked: rule {rule}: The tools of {', '.join(unknown)} are not known."
        elif needs_tools and not any(found[label].tools for label in labels):
            yield f"not checked: rule {rule}: No server that it covers lists any tools."


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
