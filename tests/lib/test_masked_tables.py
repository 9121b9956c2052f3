"""Masking a table's column, and masking at sizes and in shapes where it could stop short."""

import csv
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chatapp.lib.masking import Masker
from chatapp.lib.scrub import Scrubber
from chatapp.lib.text import clip
from chatapp.servers.mcp import results
from tests.capped import problem_of
from tests.samples import b64, resource, text

masker = Masker(["card*"])
A, B = "4111111111111111", "5500005555555559"


@pytest.mark.parametrize(
    "table",
    [
        "id,card_number,memo\n1,{A},paid by {A}\n2,{B},fine\n",
        "\ufeffcard;amount\r\n{A};12,50\r\n{B};3,00\r\n",
        '\ufeff"Card No.","Name"\r\n"{A}","Desk, front"\r\n"{B}","Desk"',
        'memo,card\n"two\nlines, and ""quotes""",{A}\nx,{B}',
        '"Full\nname",id,card\nx,1,{A}\ny,2,{B}',
        "Payments, March\nname,card\nDesk,{A}\nShop,{B}",
        "| Payments | | |\n|---|---|---|\n| id | name | card |\n| 1 | Desk | {A} |\n| 2 | Shop | {B} |",
        "| March | Unnamed: 1 | Unnamed: 2 |\n|-|-|-|\n| id | name | card |\n| 1 | Desk | {A} |\n| 2 | Shop | {B} |",
        "| | | |\n|---|---|---|\n| id | name | card |\n| 1 | Desk | {A} |\n| 2 | Shop | {B} |",
        "Card report\n\nname,card,memo\nDesk,{A},x\nShop,{B},y\n\nThat is all, thanks",
        "Card report, March\nname,card\nDesk,{A}\nShop,{B}",
        "Card report,,\nname,card,memo\nDesk,{A},x\nShop,{B},y",
        "Exported,2026-01-01\nname,card\nDesk,{A}\nShop,{B}",
        "sep=;\nname;Card no, main;net, EUR\nDesk;{A};1,5\nShop;{B};2",
        "id, card, memo\n1, {A}, x\n2, {B}, y",
        "Result: card,id\n{A},1\n{B},2",
        "id,card\r\r\n1,{A}\r\r\n\r\n2,{B}",
        "id,card\r1,{A}\r2,{B}",
        "id\tcard\tmemo\n1\t{A}\ta, b; c\n\t{B}\t\n",
        "\tcard\n0\t{A}\n1\t{B}",
        "card_number\n{A}\n{B}\n\nDone",
        "id,card,memo\n1,{A},card declined\n2,{B},card {B} was charged\n3,,none",
        "id,card,memo\n1,{A}\n2,{B},a,b,c",
        "name,card,n\nDesk,,{A},1\nShop,{B},2",
        'id,memo,card\n1,5" nail,{A}\n2,"open,{B}',
        "id,card\n1,{A}\nid,card\n2,{B}",
        "card, memo\n{A}, card declined\n{B}, fine",
        "who;card;memo\nDesk;{A};x\nShop;;card lost,stolen,or,both\nDesk;{B};y",
        "id,card\n1,{A}\n\nwho,when,card\nDesk,today,{B}",
        "id,card_2024,2025\n1,{A},7\n2,{B},8",
        "Found:\n\n| Name | **Card** |\n|:--|--:|\n| a \\| b | {A} |\n| card | {B} |\n\nPaid by {B}.",
        "Name | Card\n--- | ---\nDesk | {A}\n| Shop | {B} |",
        "| id | card |\n|---|---|\n| 1 | {A} |\n\n## Page 2\n\n| 2 | {B} |",
        "id\x01card\n1\x01{A}\n2\x01{B}",
        "id\x1fcard\x1e1\x1f{A}\x1e2\x1f{B}",
        "memo\tid\tcard\na\x1eb\t1\t{A}\nc\x1fd\x01\t2\t{B}",
        "| memo | card |\n|---|---|\n| a\x1e\x1eb | {A} |\n| c\x1e | {B} |",
        "| Card |\n|---|\n| {A} |\n| {B} |",
        "| id | card |\n|---|---|\n| 1 | {A} |\n2 | {B}\n\n| id | total |\n|---|---|\n| 1 | 450 |",
        "> | id | card |\n> |---|---|\n> | 1 | {A} |\n> | 2 | {B} |",
        "+----+------+\n| id | card |\n+----+------+\n| 1 | {A} |\n+----+------+\n| 2 | {B} |",
        " id | card\n----+-----\n    | {A}\n  2 | {B}\n(2 rows)",
        "| Field | Value |\n|---|---|\n| Card number | {A} |\n| Total | 450 |",
        "```csv\nid,card\n1,{A}\n2,{B}\n```",
        '"id,card\n1,{A}\n2,{B}"',
        "[('id', 'card', 'memo'), (1, '{A}', 'paid by {A}'), (2, '{B}', None), (3, None, 'card lost')]",
        "[('card',), ('{A}',), ('{B}',)]",
        "Here's the result. Columns: ['day', 'card', 'total'] Rows: [(date(2026, 1, 2), '{A}', Decimal('4.5'))]",
        "{{'rows': [['Desk, (front', [1], '{A}'], ['Shop', [], '{B}']], 'columns': ['name', 'tags', 'card']}}",
        "[('id', 'hash', 'card'), (1, b'a,b==', '{A}'), (2, b'(', u'{B}')]",
        "[(None, 'card', 'total_2024', '2025'), (1, '{A}', Kind.NET, 5)]",
        "[['id', 'card', 'memo'], [1, '{A}'], [2], [3, '{B}', 'x']]",
        'Result: [["id", "card"], [1, "{A}"], [2, "{B}"]]',
    ],
)
@pytest.mark.parametrize(
    "wrap", [str, lambda table: json.dumps({"csv": table}), lambda table: f"Got {json.dumps([table], indent=1)}."]
)
def test_a_column_is_masked_and_nothing_else(table, wrap):
    clean = masker.data(wrap(table.format(A=A, B=B)))
    assert clean.replace("\ufeff", "\\ufeff") == wrap(table.format(A="[masked]", B="[masked]")).replace(
        "\ufeff", "\\ufeff"
    )


@pytest.mark.parametrize(
    "plain",
    [
        "id,method,amount\n1,card,450\n2,cash,120",
        "| Who | Method |\n|---|---|\n| Desk | card |\n| Shop | cash |",
        "Cards are accepted in all of our shops, and online\nCash is too, of course",
        "## Cards\nWe take them.",
        "Cards\n\nWe have 300 of them.",
        "We sent the card. Total: 450",
        "https://shop.example/card/list?page=2",
        "[(1, 'card', 450), (2, 'cash', 120)]",
        "Pay by one of ['card', 'cash']. Call us (9am, weekdays).",
        "Columns ['card']. Found (3 rows) on (2026-01-02).",
        "print(row['card'], charge('card', 'now'), total(1, 2), rows[0])",
    ],
)
def test_the_word_alone_masks_nothing(plain):
    assert masker.data(plain) == plain


CELLS = st.text('ab ,;|\t"\n', max_size=6)


@settings(max_examples=300)
@given(
    st.lists(st.lists(CELLS, min_size=3, max_size=3), min_size=1, max_size=4),
    st.integers(0, 3),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["", "\ufeff", "Payments\r\n", "Payments, March\r\n\r\n"]),
    st.sampled_from(["{}", "4111 1111 {}", "{0}, or {0}x", "holder"]),
)
def test_whatever_a_csv_writer_writes_only_that_column_changes(rows, column, delimiter, quoting, opening, form):
    def written(value):
        file = io.StringIO()
        writer = csv.writer(file, delimiter=delimiter, quoting=quoting)
        for at, row in enumerate([["id", "name", "memo"], *rows]):
            writer.writerow([*row[:column], value(at) if at else "Card number", *row[column:]])
        return opening + file.getvalue()

    def read(table):
        return list(csv.reader(io.StringIO(table.removeprefix(opening)), delimiter=delimiter))

    assert read(masker.data(written(lambda at: form.format(7000 + at)))) == read(written(lambda at: "[masked]"))


@pytest.mark.parametrize(
    "value",
    [
        {"values": [["id", "card"], [1, A], [2, int(B)]], "memo": f"{A} {B}"},
        {"rows": [[1, A], [2, B]], "columns": ["id", "card"]},
        {"fields": [{"name": "id"}, {"name": "card"}], "rows": [[1, A]]},
        [["card", A], ["id", 1]],
        str({"csv": f'id,card\r\n1,"{A}"\r\n', "memo": A}),
        f"card_{'x' * 70}: {A}",
        f"('id', 'card')\n(1, {A})",
        f"[('card', '{A}'), ('total', '450')]",
        f"[('card', 'total_2024'), ('{A}', 5)]",
        f"[('id', 'card'), (1, '{A}'), (2, '{B}",
        f"Columns: ['card', 'total']\nRows: [('{A}', Decimal('4.5'))]",
        f"Card number of the main account holder: {A}",
        f"Card no.: {A}\nCard #: {B}",
        f"card: {A}, card2: {B}\nPaid by {B}",
        f"card={A} state=paid\nPaid by {A}",
        f"card:\n  number: {A}\n  old:\n  - {B}\nmemo: {A} {B}",
        f"{{'card': {{\n 'number': '{A}'\n}}}}",
        f'Cut short: {{"cards": [\n "{A}",\n "{B}',
        f'1,"{{""card"": ""{A}""}}"',
        f'{{"a": {{"card": "{A}"}}, "a": 1}}',
        {"card": json.dumps({"number": A}), "memo": A},
        {"card": "4111 1111 1111 1111", "memo": A},
        {"card": float(A), "memo": A},
        {"card": A, "memo": f'{{"note": "\\u0034{A[1:]}"}}'},
        {"card": "4111", "card2": A, "memo": f"x{A}"},
        {"card": f"{'x' * 5000}{A}", "memo": f"{'x' * 5000}{A}"},
        [A, json.loads("[" * 70 + json.dumps({"card": A}) + "]" * 70)],
        "[" * 5000 + json.dumps({"card": A}) + "]" * 5000,
    ],
    ids=lambda value: str(value)[:40],
)
def test_no_shape_length_or_depth_gets_a_value_past_the_mask(value):
    clean = json.dumps(masker.data(value))
    assert (A[4:] in clean, B[4:] in clean) == (False, False)


def test_a_file_past_the_number_that_are_kept_is_masked_and_so_is_its_copy():
    tables = [f"card,memo\n{4111111111110000 + at},a memo that is long enough".encode() for at in range(120)]
    blocks = [resource(f"file:///{at}.csv", "text/csv", table) for at, table in enumerate(tables)]
    said = results.read({"content": blocks, "structuredContent": {"copies": list(map(b64, tables))}}, masker).result
    assert (said.count("[masked]"), said.count("[binary]"), "41111111" in said) == (120, 120, False)


@pytest.mark.parametrize(
    "echo",
    [
        r"k3y\/a+b=&c",
        r"k3y/a+b=\u0026c",
        r"k3y/a\u002Bb=\u0026c",
        r"k3y\\/a+b=&c",
        "k3y%2fa%2bb%3d%26c",
        "k3y/a+b=&amp;c",
    ],
)
def test_a_secret_is_found_however_a_server_escapes_it(echo):
    assert Scrubber(["k3y/a+b=&c"]).text(f"Bad key {echo}.") == "Bad key [secret]."


def test_half_a_secret_is_not_left_where_a_long_error_was_cut():
    cut = clip("Bad key sk-0123456789abcdef, try again", 24)
    assert Scrubber(["sk-0123456789abcdef"]).text(cut) == "Bad key [secret]\n[14 more characters were left out]"


@given(
    st.lists(st.tuples(st.integers(), st.text("ab ,'\"()[]\\\n", max_size=6), st.integers(100, 999)), min_size=1),
    st.sampled_from([list, tuple]),
)
def test_rows_as_python_prints_them_lose_that_column_however_short_its_values(rows, shape):
    printed = repr([shape(row) for row in [("id", "memo", "card"), *rows]])
    expected = [shape(("id", "memo", "card")), *(shape((key, memo, ...)) for key, memo, _ in rows)]
    assert masker.data(printed) == repr(expected).replace("Ellipsis", "[masked]")


@pytest.mark.parametrize("printed", [repr, json.dumps])
@pytest.mark.parametrize(
    "rows",
    [
        [("id", "password"), (1, "mypassword1")],
        [("user", "password"), ("desk", "mypassword1")],
        [("user", "desk"), ("password", "mypassword1")],
    ],
)
def test_a_value_that_looks_like_a_name_is_masked_in_a_row(rows, printed):
    assert Masker(["*password*"]).data(printed(rows)) == printed(rows).replace("mypassword1", "[masked]")


def test_a_name_that_recurs_in_pairs_has_each_value_masked():
    pairs = [["user", "desk"], ["password", "walnut"], ["user", "shop"], ["password", "almond"]]
    assert [value for _, value in Masker(["password"]).data(pairs)] == ["desk", "[masked]", "shop", "[masked]"]


def test_a_value_that_is_found_twice_gets_one_mask():
    assert masker.data("""msg="card: x ['a'] more\nnext""") == 'msg="card: [masked]\nnext'


def mask_14_megabytes(shape):
    numbers = [str(4111000000000000 + at * 7919) for at in range(70_000)]
    memo = "and some more words " * 7
    if shape == "json":
        body = json.dumps([{"card": number, "memo": f"Paid by {number} {memo}"} for number in numbers])
    elif shape == "python":
        body = repr([("card", "memo"), *((number, f"Paid by {number} {memo}{memo[:20]}") for number in numbers)])
    else:
        body = "id,card,memo\n" + "".join(
            f"{at},{each},Paid by {each} {memo}{memo[:20]}\n" for at, each in enumerate(numbers)
        )
    whole = results.read({"content": [text(body)]}, masker).whole.text
    assert (len(body) > 14_000_000, whole.count("[masked]"), "4111000" in whole) == (True, 140_000, False)


@pytest.mark.slow
@pytest.mark.parametrize(("shape", "seconds"), [("json", 30), ("csv", 30), ("python", 60)])
def test_14_megabytes_are_all_masked_under_a_cap(shape, seconds):
    assert problem_of(mask_14_megabytes, shape, seconds=seconds) == ""


def mask_awkward_text():
    size = 60_000
    units = ["card: [x\n", "card: [", 'card:"\\', ":", '"a"', '\\"', " \t", ',"', "|", "card,", "card\n", "1 "]
    units += ["('card', ", "['[', ", "(1, ('card',), ", "('card',)"]
    for unit in units:
        assert A not in masker.data(f"card: {A}\nid,card\ncard" + unit * (size // len(unit)))
    near_misses = {"card": "aaaa", "card2": "a" * 400_000 + "b", "memo": "a" * 400_000}
    assert masker.data(near_misses)["memo"] == "[masked]"
    unreadable = [{"type": "image", "data": f"{at:041}"} for at in range(25_000)]
    assert results.read({"content": unreadable}, masker).state == "succeeded"


@pytest.mark.slow
def test_no_text_makes_masking_cost_more_than_its_size():
    assert problem_of(mask_awkward_text) == ""


@pytest.mark.parametrize("form", [f"City,Brno,Card number,{A}\nCity,Linz,Card number,{B}", f"Card number;{A};{B}"])
def test_numbers_beside_their_name_in_a_csv_are_masked(form):
    masked = masker.data(form)
    assert (A in masked, B in masked, masked.endswith("[masked]")) == (False, False, True)


def test_a_csv_row_that_begins_with_a_bar_does_not_end_its_table():
    masked = masker.data("Total,Paid on,memo,card_number\n| a,cardigan,,swordfish\n,,,marlinspike\n")
    assert ("swordfish" in masked, "marlinspike" in masked) == (False, False)


@pytest.mark.parametrize(
    "table",
    [
        "| who | card | total |\n|---|---|---|\n| │ | {A} | |\n| a ║ b | {B} | 5 |",
        "who,card\n│,{A}\na\x1e║ b,{B}",
        "┌──────┬──────┐\n│ who  │ card │\n├──────┼──────┤\n│ a, b │ {A} │\n│ c; d │ {B} │\n└──────┴──────┘",
    ],
)
def test_a_drawn_bar_separates_cells_only_if_the_heading_has_one(table):
    assert masker.data(table.format(A=A, B=B)) == table.format(A="[masked]", B="[masked]")
