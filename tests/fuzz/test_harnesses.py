"""Each harness on its seeds and on a few seeded changes to them, so that none rots between two searches."""

import importlib
from contextlib import ExitStack
from random import Random

import pytest

from tests.fuzz import TARGETS
from tests.fuzz.findings import Findings, failure_of, place_of, shrunk
from tests.fuzz.inputs import as_bytes, mutated


@pytest.mark.parametrize("name", TARGETS)
def test_the_properties_hold_for_seeded_inputs(name, transactional_db):
    target, random = importlib.import_module(f"tests.fuzz.{name}"), Random(0)
    changed = [mutated(target.SEEDS, target.WORDS, random) for _ in range(len(target.SEEDS) // 2)]
    with ExitStack() as stack:
        if hasattr(target, "prepared"):
            stack.enter_context(target.prepared())
        for data in [*map(as_bytes, target.SEEDS), *changed]:
            target.check(data)
        target.read(target.SEEDS[0])


def test_a_search_goes_on_and_keeps_short_inputs_for_each_place(tmp_path):
    def check(data):
        assert b"a" not in data, f"one: {data}"
        assert b"bc" not in data, f"other: {data}"

    findings = Findings(tmp_path)
    for data in (b"....a...", b"fine", b".bc.", b".a", b"...a...."):
        findings.run(check, data)
    assert sorted(file.read_bytes() for file in tmp_path.iterdir()) == [b".a", b".bc."]
    assert shrunk(check, b"xx.bc.yy", place_of(failure_of(check, b"bc"))) == b"bc"
