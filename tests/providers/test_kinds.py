"""The table of kinds, and what is built from it. Nothing here connects."""

from decimal import Decimal
from typing import get_args

import pytest
from django.core.exceptions import ValidationError
from hypothesis import given
from hypothesis import strategies as st

from chatapp.lib import numbers
from chatapp.operations.config.declaration import ProviderEntry
from chatapp.providers.kinds import ABILITIES, KINDS, Ability
from chatapp.providers.models import Provider
from tests.docs.manual import prose, quoted, table


def test_each_ability_can_be_overridden_either_way():
    assert list(ABILITIES) == list(get_args(Ability))
    for ability in ABILITIES:
        assert (Provider(kind="openai").can(ability), Provider(kind="ollama").can(ability)) == (True, False)
        for kind, override in (("openai", False), ("ollama", True)):
            entry = ProviderEntry(name="main", kind=kind, **{ability: override})
            assert Provider(**entry.model_dump(exclude={"models"})).can(ability) is override


def test_the_table_in_the_docs_says_what_the_code_says():
    documented = {}
    for kinds, can, _ in table("providers.md", "`kind`"):
        named = set(ABILITIES) - set(quoted(can)) if can.startswith("All") else set(quoted(can))
        documented |= dict.fromkeys(quoted(kinds.partition("(")[0]), named)
    assert documented == {key: set(kind.can) for key, kind in KINDS.items()}
    assert set(ABILITIES) <= set(quoted(prose("providers.md").partition("## What each can do")[2]))


def test_a_region_or_a_resource_makes_the_address():
    oci, azure = Provider(kind="oci", region="EU-Frankfurt-1"), Provider(kind="azure", resource="acme")
    assert oci.url == "https://inference.generativeai.eu-frankfurt-1.oci.oraclecloud.com/openai/v1"
    assert azure.url == "https://acme.openai.azure.com/openai/v1"


@pytest.mark.parametrize(
    ("fields", "wrong"),
    [
        ({"kind": "oci"}, {"region", "project"}),
        ({"kind": "oci", "region": "example.com/", "project": "ocid1.x"}, {"region"}),
        ({"kind": "azure"}, {"resource"}),
        ({"kind": "azure", "resource": "example.com#"}, {"resource"}),
    ],
)
def test_an_address_that_cannot_be_made_names_its_field(fields, wrong):
    with pytest.raises(ValidationError) as refusal:
        Provider(name="main", **fields).full_clean(validate_unique=False, validate_constraints=False)
    assert set(refusal.value.message_dict) == wrong


@given(st.integers(256, 10**9), st.sampled_from(["", ",", ".", " ", "\u202f", "_"]))
def test_a_context_window_reads_the_same_however_it_is_grouped(size, separator):
    assert numbers.parse_tokens(f" {size:,} ".replace(",", separator)) == size


@given(st.decimals(0, 999, places=3), st.sampled_from(["{}", "${}", " {} € "]))
def test_a_price_is_read_exactly(price, spelling):
    assert numbers.parse_price(spelling.format(price)) == price


def test_short_and_local_spellings_are_read_and_others_refused():
    tokens, price = numbers.parse_tokens, numbers.parse_price
    assert [tokens(text) for text in ("128K", "1M", "1,05 m", "8k tokens")] == [128000, 10**6, 1050000, 8000]
    assert [price(text) for text in ("2,50", "0,075", "10")] == [Decimal("2.5"), Decimal("0.075"), 10]
    for read, text in [(tokens, "12,80"), (tokens, "-5"), (price, "NaN"), (price, "$")]:
        with pytest.raises(ValueError, match="Enter a number"):
            read(text)
