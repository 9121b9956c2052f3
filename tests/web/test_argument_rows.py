import pytest

from chatapp.web.presenters.argument_rows import MOST_PARTS, mark_edits, rows_of


def test_a_short_list_takes_one_line_and_a_long_one_a_line_for_each_entry():
    short, long = rows_of({"files": ["a.txt", "b.txt"], "paths": ["a" * 30, "b" * 30]})
    assert (short.value, long.value.count("\n")) == ('["a.txt", "b.txt"]', 3)


@pytest.mark.parametrize(
    ("text", "shown", "remark"),
    [
        ("a\nb", "a\nb", ""),
        ("640\n", "640\n", "Ends with 1 line break."),
        ("a\r\nb\r\n", "a\nb\n", "Has Windows line ends. Ends with 1 line break."),
        ("a\r\nb\nc", "a\\u000d\nb\nc", ""),
        (
            "\n\ta \xa0\n\n",
            "\n\ta \xa0\n\n",
            "Starts with 1 line break, 1 tab. Ends with 1 space, 1 U+00A0, 2 line breaks.",
        ),
        ("\n", '"\\n"', ""),
        ("a ", '"a "', ""),
    ],
)
def test_lines_are_shown_as_lines_and_what_that_hides_is_said(text, shown, remark):
    [row] = rows_of({"text": text})
    assert (row.value, row.remark) == (shown, remark)


def test_lines_inside_a_list_or_an_object_are_shown_with_their_place():
    [row] = rows_of({"edits": [{"old": "a\nb", "line": 3, "x / y": "7", "tags": []}]})
    shown = [(part.label, part.value) for part in row.parts]
    assert shown == [("#1 / old", "a\nb"), ("#1 / line", "3"), ('#1 / "x / y"', '"7"'), ("#1 / tags", "[]")]
    assert rows_of({"edits": ["a\nb"] * (MOST_PARTS + 1)})[0].parts == []


def test_an_edit_of_only_the_line_ends_is_marked():
    rows = rows_of({"text": "a\nb"})
    mark_edits(rows, {"text": "a\r\nb"})
    assert "Windows" in rows[0].before
