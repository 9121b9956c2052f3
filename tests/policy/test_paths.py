import os
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chatapp.policy.errors import Unclear
from chatapp.policy.paths import LONGEST, check_folder, within


@pytest.mark.parametrize(
    "path",
    [
        "/srv/public",
        "/srv/public/",
        "//srv//public/./a.txt",
        "/srv/hr/../public/a.txt",
        "/../srv/public/a/..",
        "/srv/public/..a/.b",
        "/srv/public/Q1 report (50%), it's $5 ~ Größe.txt",
    ],
)
@pytest.mark.parametrize("folder", ["/srv/public", "//srv/./public/", "/"])
def test_a_path_is_inside_however_it_is_written(path, folder):
    assert within(path, folder) is True


@pytest.mark.parametrize(
    "path", ["/", "/srv", "/srv/public2", "/srv/public/..", "/srv/public/../hr/pay.txt", "/a/srv/public", "/SRV/hr"]
)
def test_a_path_is_outside(path):
    assert within(path, "/srv/public") is False


@pytest.mark.parametrize(
    ("path", "why"),
    [
        ("", "does not start with /"),
        ("public/a.txt", "does not start with /"),
        ("~/a.txt", "does not start with /"),
        ("C:/srv/public", "does not start with /"),
        ("file:///srv/public", "does not start with /"),
        (" /srv/public", "does not start with /"),
        ('"/srv/public"', "does not start with /"),
        ("/srv/public/..\\hr", "holds a backslash"),
        ("/srv/public/a\x00", "holds a control character"),
        ("/srv/public/a\n/b", "holds a control character"),
        ("/srv/public/\ud83d", "holds a control character"),
        ("/srv/public/.. ", "ends with a space"),
        ("/srv/public/..'", "ends with a space or a quotation mark"),
        ("/srv/public/$HOME/..", "holds a \\$ variable"),
        ("/srv/public/${X}", "holds a \\$ variable"),
        ("/srv/public/.. /", "holds a name that"),
        ("/srv/public/..\ufeff", "holds a name that"),
        ("/srv/public/%2e%2E/hr", "holds a name that"),
        ("/srv/public/..%2fhr", "holds a name that"),
        ("/srv/public/\uff0e\uff0e/hr", "holds a name that"),
        pytest.param("/" + "a" * LONGEST, "is longer than 4,096", id="long"),
        (7, "is not text"),
        (None, "is not text"),
        ({"path": "/srv/public"}, "is not text"),
    ],
)
def test_what_cannot_be_placed_has_no_answer_as_a_path_or_as_a_folder(path, why):
    with pytest.raises(Unclear, match=f"^the path {why}"):
        within(path, "/srv/public")
    with pytest.raises(Unclear, match=f"^the folder {why}"):
        within("/srv/public", path)
    with pytest.raises(Unclear, match=f"^the folder {why}"):
        check_folder(path)


@pytest.mark.parametrize("name", ["CAFÉ", "cafe\u0301", "caf%C3%A9", "café ", "café.", "café'", "ca\u200dfé"])
def test_another_spelling_of_the_folder_has_no_answer(name):
    with pytest.raises(Unclear, match="spells the folder differently"):
        within(f"/srv/{name}/pay.txt", "/srv/café")


def test_a_list_has_an_answer_only_if_all_of_its_paths_agree():
    assert within(["/srv/hr/a", "/srv/hr/b"], "/srv/hr") is True
    assert within(["/srv/a", "/srv/b"], "/srv/hr") is False
    for paths in [["/srv/hr/a", "/srv/b"], [], ["/srv/hr/a", "b"], ["/srv/b", None], [["/srv/hr/a"]]]:
        with pytest.raises(Unclear):
            within(paths, "/srv/hr")


def test_a_folder_is_normalised_for_editors():
    assert check_folder("//srv/./hr/../public/") == "/srv/public"
    assert check_folder("/..") == "/"


def test_each_answer_agrees_with_the_real_file_system(tmp_path):
    names = ["public", "public2", "Public", "..public", "a b", "café", "cafe\u0301"]
    root = tmp_path.resolve() / "srv"
    for first in names:
        for second in names:
            (root / first / second).mkdir(parents=True, exist_ok=True)
    answers = Counter()

    def spellings(longest):
        steps = st.lists(st.sampled_from([*names, *["public", "..", "..", ".", ""] * 2]), max_size=longest)
        return st.builds(
            lambda start, rest: f"{start}{root}/{'/'.join(rest)}", st.sampled_from(["", "/", "/.."]), steps
        )

    @settings(max_examples=600)
    @given(spellings(6), spellings(2))
    def check(path, folder):
        if not (os.access(path, os.F_OK) and os.access(folder, os.F_OK)):
            return
        try:
            answer = within(path, folder)
        except Unclear:
            return
        # The kernel follows each `..`, and inodes are compared, so no path is normalised as text here.
        ancestors = [Path(path + "/.." * up) for up in range(len(root.parts) + 3)]
        assert answer == any(ancestor.samefile(folder) for ancestor in ancestors)
        answers[answer] += 1

    check()
    assert answers[True] > 50
    assert answers[False] > 50
