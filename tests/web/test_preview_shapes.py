"""A preview's text is drawn in the form that reads best, and nothing in it is lost."""

import json
import random
import re
from difflib import SequenceMatcher, unified_diff
from html import unescape

import pytest
from django.template.loader import render_to_string

from chatapp.calls.models import Preview
from chatapp.lib.text import clip
from chatapp.web.presenters.previews import PreviewView, diffs, patches
from chatapp.web.presenters.previews.changes import Change, Entry

LINES = "".join(f"line {number}\n" for number in range(1, 121))
TYPO = """diff --git a/read me.md b/read me.md
index 3b18e51..8d0e412 100644
--- a/read me.md\t
+++ b/read me.md\t
@@ -7,2 +7,2 @@ Title
--- a rule
+++ a rule
 same"""
KEY = """
diff --git a/key.env b/key.env
new file mode 100755
index 0000000..8d0e412
--- /dev/null
+++ b/key.env
@@ -0,0 +1 @@
+KEY=1
\\ No newline at end of file"""
DRY_RUN = (
    "````diff\nIndex: /a.md\n=====\n--- /a.md\toriginal\n+++ /a.md\tmodified\n@@ -1,2 +1,2 @@\n ```\n-a\n+b\n````\n\n"
)


def view(text, after=None, **fields):
    return PreviewView(Preview(**{"state": "ready", "text": text, "after": after, **fields}))


def drawn(shown):
    return render_to_string("calls/preview_body.html", {"view": shown})


def words(shown):
    """Without the exact text."""
    html = drawn(shown).partition('<div class="preview-sources">')[0]
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", re.sub("</?mark>", "", html))).split())


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("1. row\nrows_affected: 12500\n\nResult: 1 rows", "12,500 Rows affected"),
        ('[\n  {\n    "rows_affected": "500"\n  }\n]', "500 Rows affected"),
        ("[{'count': 0}]", "0 Count"),
        ('{"rows": [{"COUNT(*)": 500}]}', "500 Count"),
        ("rows_affected\r\n500\r\n", "500 Rows affected"),
        ("| count |\n|---:|\n| 500 |", "500 Count"),
        ("[(500,)]", "500"),
        ("[[500]]", "500"),
        ("2026\n", "2026"),
    ],
)
def test_one_number_reads_at_a_glance(text, read):
    assert (view(text).kind, words(view(text))) == ("number", read)


@pytest.mark.parametrize(
    ("text", "kind", "read"),
    [
        ('{"order_id": 1042}', "fields", "Order ID 1042"),
        ('{"count": true}', "fields", "Count true"),
        ('{"order": {"total": "640", "paid": null}}', "fields", 'Order Total "640" Paid null'),
        ('[{"id": 1}, {"id": 2, "to": ""}]', "table", '2 rows, 2 columns ID To 1 not given 2 ""'),
        ('{"orders": [{"id": 1}, {"id": 2}]}', "table", "Orders · 2 rows, 1 column ID 1 2"),
        ('{\n  "id": 1\n}\n{\n  "id": 2\n}', "table", "2 rows, 1 column ID 1 2"),
        ('{"id": 1}\nand more', "text", '{"id": 1} and more'),
        ('{"to": "me", "to": "you"}', "text", '{"to": "me", "to": "you"}'),
        ('{"sum": 0.10000000000000000001}', "text", '{"sum": 0.10000000000000000001}'),
        ('[{"id": 1}, 2]', "text", '[ { "id": 1 }, 2 ]'),
        ("- milk\n+ eggs\n--- end", "text", "- milk + eggs --- end"),
        *((text, "empty", "The answer was empty.") for text in ("", " \n", "[]", "{}")),
    ],
)
def test_the_form_follows_the_text(text, kind, read):
    assert (view(text).kind, words(view(text))) == (kind, read)


def test_rows_that_are_not_drawn_are_counted_and_stay_in_the_exact_text():
    shown = view(json.dumps([{"id": number, "name": f"n{number}"} for number in range(1000)]))
    assert words(shown).startswith("1000 rows")
    assert words(shown).endswith("700 more rows are in the exact text. Show 290 more rows Show less")
    assert "n999" in drawn(shown)


def test_markup_stays_text_and_nothing_is_invisible():
    odd = "<img src=x>\u202e"
    record = {odd: odd, "list": [f"{odd}\n{odd}"]}
    views = [
        *(view(json.dumps(value)) for value in (record, [record], {odd: record}, {f"count {odd}": 1})),
        view(odd, arguments_json=json.dumps(record)),
        view(f"{odd}\n" * 500, f"{odd}a\n" * 500),
        view(f"{odd}\n" * 50, f"{odd}\n" * 51),
        view(f"{odd}\ndiff --git a/{odd} b/{odd}\n@@ -1 +1 @@ {odd}\n-{odd}\n+{odd}."),
        view(odd, note=odd, state="failed"),
    ]
    for html in map(drawn, views):
        assert ("<img" in html.lower(), "\u202e" in html, "\\u202e" in html) == (False, False, True)


def test_one_changed_line_of_120_is_a_short_diff():
    diff = view(LINES, LINES.replace("line 60\n", "line 60 and more\n")).content
    assert [(row.kind, row.old, row.new, row.size) for row in diff.rows] == [
        ("skipped", 1, 1, 56),
        *(("same", number, number, 1) for number in (57, 58, 59)),
        ("removed", 60, None, 1),
        ("added", None, 60, 1),
        *(("same", number, number, 1) for number in (61, 62, 63)),
        ("skipped", 64, 64, 57),
    ]
    assert (diff.rows[5].marked, diff.folded) == (" and more", 0)


@pytest.mark.parametrize(
    ("text", "after", "said"),
    [
        ("a\nb\n", "a\nb", "2 + b No line break at the end"),
        ("a\r\nb\r\n", "a\nb\n", "Every line end changes from Windows (CRLF) to Unix (LF)."),
        ("a\nb\n", "a\r\nc\r\n", "1 line added 1 line removed Every line end changes from Unix (LF) to Windows"),
        ("a\nb\n", "a\nb\r\n", "2 + b Windows line end"),
        ("a\nb\n", "a\rb\n", "+ a\\u000db"),
        ("\tgo\n", "  go\n", "− →go Only spaces differ 1 + ··go Only spaces differ"),
        ("a b\n", "a\xa0b\n", "+ a\\u00a0b Only spaces differ"),
        ("a\n", "a\nb \n", "+ b·"),
        ("a\n", "", "1 line removed"),
        ("a\n", "a\n", "No change"),
        ("", "", "No change"),
        ("key: [masked]", "key: [masked]", "A change in one of them would not show here. No difference in what can"),
    ],
)
def test_a_diff_hides_no_change(text, after, said):
    assert said in words(view(text, after))


def test_many_changes_or_a_very_long_line_fold_and_say_so():
    assert words(view(LINES, LINES.upper())).endswith("Show 210 more lines Show less")
    diff = view("a\n", f"b\n{'c' * 50_000}\n").content
    assert ([row.is_folded for row in diff.rows], diff.folded) == ([False, False, True], 1)


def test_a_shortened_text_says_so_and_is_never_called_unchanged():
    assert words(view("a", "a", is_whole=False)).endswith("every change. No difference in what can be shown.")
    assert "was shortened" in words(view("a", is_whole=False))


def changed_rows(diff):
    return [(row.kind, row.text + row.marked + row.tail) for row in diff.rows if row.kind in ("added", "removed")]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\n}\n"])
@pytest.mark.parametrize(
    ("old", "new", "rows"),
    [
        ("line 7\n", "seven\n", [("removed", "line 7"), ("added", "seven")]),
        ("line 7\n", "line 7\nmore\n", [("added", "more")]),
        ("line 7\n", "", [("removed", "line 7")]),
        ("line 80\n", "last\n", [("removed", "line 80"), ("added", "last")]),
        ("line 110\n", "unseen\n", []),
    ],
)
def test_a_clipped_text_is_compared_only_as_far_as_it_goes(old, new, rows, end):
    before, after = LINES.replace("\n", end), LINES.replace(old, new).replace("\n", end)
    shown = view(clip(before, before.index("line 81") + 3), after, is_whole=False)
    assert [row for row in changed_rows(shown.content) if row[1] != "}"] == rows
    assert "The rest was not compared" in words(shown)
    assert "No change" not in words(shown) and "left out" not in words(shown)


def test_a_clipped_text_of_one_line_or_one_that_is_wiped():
    assert view(clip("abcdef", 3), "abcxyz", is_whole=False).sameness.startswith("The part that was compared")
    wiped = view(clip(LINES, LINES.index("line 81")), "gone\n", is_whole=False).content
    assert (wiped.added, wiped.removed) == (1, 80)


def test_a_change_between_clipped_answers_leaves_their_ends_out():
    was, now, longer = (view(clip(text, 500), is_whole=False) for text in (LINES, f"first line\n{LINES}", LINES * 2))
    diff = Change(was, now).diff
    assert changed_rows(diff) == [("added", "first line")] and "The rest may differ" in diff.remarks[0]
    assert "too long to show" in Change(was, longer).unseen


def test_a_changed_binary_file_is_named_beside_a_new_file():
    binary = "diff --git a/b.bin b/b.bin\nindex 1a2b3c4..{} 100644\nBinary files a/b.bin and b/b.bin differ"
    was, now = binary.format("aaaaaaa"), f"{binary.format('bbbbbbb')}\n{TYPO}"
    assert Change(view(was), view(now)).entries == [
        Entry("b.bin", "binary, version aaaaaaa", "binary, version bbbbbbb"),
        Entry("read me.md", "", "1 added, 1 removed"),
    ]
    assert Change(view(f"On main\n{was}"), view(f"On release\n{was}\n{TYPO}")).entries == []


def sides(diff):
    """The old text and the new one, from the runs alone. Each run must stand at the line that it names."""
    old, new = [], []
    for run in diff.runs:
        for lines, number, other in ((old, run.old, "added"), (new, run.new, "removed")):
            if run.kind != other:
                assert number == len(lines) + 1
                lines += run.lines
    return tuple("".join(lines).replace("\n", end) for lines, end in zip((old, new), diff.line_ends, strict=True))


def two_texts(chance):
    pieces = [f"{word}{end}" for word in ("a", "b", "", " a", "-- x", "@@", "\x0c") for end in ("\n",) * 5]
    pieces += chance.choice([[], ["a\r\n", "\r", "b"]])
    old = chance.choices(pieces, k=chance.choice([0, 1, 5, 40, 250]))
    new = list(old)
    for _ in range(chance.choice([0, 1, 3, 30])):
        at = chance.randint(0, len(new))
        new[at : at + chance.randint(0, 3)] = chance.choices(pieces, k=chance.randint(0, 3))
    return ["".join(lines).replace("\n", chance.choice(["\n", "\n", "\n", "\r\n"])) for lines in (old, new)]


@pytest.mark.parametrize("steps", [diffs.MOST_STEPS, 50])
def test_applying_the_diff_to_the_text_gives_the_text_after(steps, monkeypatch):
    monkeypatch.setattr(diffs, "MOST_STEPS", steps)
    chance = random.Random(19)
    for _ in range(300):
        text, after = two_texts(chance)
        diff = diffs.compare(text, after)
        assert sides(diff) == (text, after)
        assert bool(diff.added or diff.removed or diff.line_ends[0] != diff.line_ends[1]) == (text != after)
        for kind, sign, count in (("added", "+", diff.added), ("removed", "-", diff.removed)):
            in_the_rest = sum(line.startswith(sign) for line in diff.rest.split("\n"))
            assert sum(row.kind == kind for row in diff.rows) + in_the_rest == count


def test_a_unified_diff_is_read_back_to_the_lines_that_made_it():
    chance = random.Random(19)
    for _ in range(200):
        old, new = (diffs.split(f"{text}\n") for text in two_texts(chance))
        if old != new:
            runs = patches.read("".join(unified_diff(old, new, "old", "new"))).runs
            kept = [line for line in enumerate(old, 1) if line not in numbered(runs, "removed", "old")]
            assert [line for _, line in kept] == [
                line for number, line in enumerate(new, 1) if (number, line) not in numbered(runs, "added", "new")
            ]


def numbered(runs, kind, side):
    return {line for run in runs if run.kind == kind for line in enumerate(run.lines, getattr(run, side))}


def test_what_git_and_a_dry_run_give_is_a_diff():
    assert words(view(f"Staged changes:\n{TYPO}{KEY}")) == (
        "2 lines added 1 line removed Staged changes: read me.md @@ -7,2 +7,2 @@ Title "
        "7 − -- a rule 7 + ++ a rule 8 8 same "
        "key.env new file mode 100755 --- /dev/null @@ -0,0 +1 @@ 1 + KEY=1 No line break at the end"
    )
    assert words(view(DRY_RUN)) == "1 line added 1 line removed /a.md @@ -1,2 +1,2 @@ 1 1 ``` 2 − a 2 + b"
    assert words(view("diff --git a/a b/b\nBinary files a/a and b/b differ")) == (
        "a/a b/b Binary files a/a and b/b differ"
    )
    assert words(view(f"{TYPO}\n+stray\n[9 more characters]")).endswith("same +stray [9 more characters]")


def test_hostile_texts_cost_a_bounded_search_and_a_bounded_page(monkeypatch):
    chance, searched, search = random.Random(19), [], SequenceMatcher.find_longest_match

    def counting(self, alo, ahi, blo, bhi):
        searched.append(sum(1 + len(self.b2j.get(line, ())) for line in self.a[alo:ahi]))
        return search(self, alo, ahi, blo, bhi)

    monkeypatch.setattr(SequenceMatcher, "find_longest_match", counting)
    alternating = "".join(f"{number}\n-\n" for number in range(10_000))
    repeating = ["".join(f"{chance.randrange(150)}\n" for _ in range(25_000)) for _ in range(2)]
    for text, after in (repeating, (alternating, alternating.replace("-", "+"))):
        searched.clear()
        shown = view(text, after)
        assert (sides(shown.content), "hard to compare" in words(shown)) == ((text, after), True)
        assert sum(searched) <= diffs.MOST_STEPS
    deep = '{"a": ' * 900 + '"\\n."' + "}" * 900
    for text in ("[" * 100_000, deep, '{"a":1}\n' * 12_000, "@@ -1,9999 +1,9999 @@\n" + "+\n-\n" * 9999):
        assert drawn(view(text)).count("<") < 10_000


@pytest.mark.parametrize(
    ("was", "now", "entries"),
    [
        ('{"count": 500}', '{"count": 1500}', [("Count", "500", "1,500")]),
        (
            '{"paid": 1, "old": 2, "id": 3}',
            '{"paid": true, "new": 2, "id": 3}',
            [("Paid", "1", "true"), ("Old", "2", ""), ("New", "", "2")],
        ),
        (TYPO, TYPO + KEY, [("key.env", "", "1 added, 0 removed")]),
    ],
)
def test_a_change_names_the_fields_or_files_that_differ(was, now, entries):
    assert Change(view(was), view(now)).entries == [Entry(*entry) for entry in entries]


@pytest.mark.parametrize(
    ("was", "now", "added"),
    [
        ('[{"id": 1}, {"id": 2}]', '[{"id": 1}, {"id": 3}]', ['    "id": 3']),
        ('{"a": 1, "b": 2}', '{"a":1, "b": 2}', ['{"a":1, "b": 2}']),
        (TYPO, TYPO.replace("+++ a rule", "+other"), ["+other"]),
        ("", "here", ["here"]),
    ],
)
def test_any_other_change_is_a_diff(was, now, added):
    change = Change(view(was), view(now))
    rows = [row.text + row.marked + row.tail for row in change.diff.rows if row.kind == "added"]
    assert (change.entries, change.unseen, rows) == ([], "", added)
