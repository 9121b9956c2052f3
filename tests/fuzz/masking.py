"""A masked value survives in no layout that the manual names, and a secret in no spelling or cutting."""

import csv
import html
import io
import json
from urllib.parse import quote, quote_plus

from chatapp.lib import scrub
from chatapp.lib.masking import Masker
from tests.fuzz.inputs import Choices, as_text, cut, noise

TABLE, FIELD, SECRET = b"\1", b"\2", b"\3"  # An input that begins with none of these is a text.
NUMBERS, PLAIN_WORDS = ["4111111111111111", "5500005555555559"], ["swordfish", "marlinspike"]
NAMES = ["card_number", "cardNumber", "Card Number", "CARD-NUMBER", "card"]
HEADINGS = ["id", "who", "Total", "Paid on", "memo", "Größe"]
CELLS = ["a", "Desk", "450", "12.50", "2027-01-04", "é", " ", "by card", "card", "None", *",;|\"'\n\t:=<>()[]{}\\-&#."]
WORDS = [
    *NAMES,
    *CELLS,
    *["\r\n", "\n\n", "  ", ": ", "\\n", '\\"', "\\u0063", "- ", "|-|-|\n", "│", "\x1e", "\ufeff", "\ud800", "**"],
    *["<table>", "<tr>", "<td>", "<th>", "</table>", "<td colspan=2>", "<card>", "</card>", '["', "('", '{"a":', "1e9"],
]
SEEDS = [
    "id,card_number\n1,4111\n2,5500\n",
    "| id | Card |\n|---|---|\n| 1 | 4111 |\n",
    "id  card_number  amount\n1   4111         20\n",
    "<table><tr><th>id<th>card<tr><td>1<td>4111</table><pay><card>4111</card></pay>",
    "[('id', 'card'), (1, '4111')]",
    json.dumps({"columns": [{"name": "card"}], "rows": [["4111"]], "out": json.dumps({"card": [4111]})}),
    "pay:\n  card:\n    - 4111\n  note: 'card=4111'\n",
    *(seed for prefix in (TABLE, FIELD, SECRET) for seed in noise(25, 80, prefix)),
]
masker = Masker(["card*"])


def check(data):
    built = {TABLE: check_table, FIELD: check_field, SECRET: check_secret}.get(data[:1])
    if built:
        built(Choices(data[1:]))
    else:
        check_text(as_text(data))


def read(text):
    return masker.data(text)


def check_text(text):
    assert Masker(["zzqq*"]).data(text) == text or text.count("[") + text.count("{") > 60, "a text changed for nothing"
    for whole in (f"{text}\ncard_number: {NUMBERS[0]}\n", f"card_number: {NUMBERS[0]}\n{text}"):
        assert NUMBERS[0] not in read(whole), f"a text hides a field beside it: {whole!r}"


def check_table(choices):
    layout = choices.one_of(LAYOUTS)
    values = choices.one_of([NUMBERS, PLAIN_WORDS])
    headings = HEADINGS[choices.below(3) :][: choices.below(4)]
    column = choices.below(len(headings) + 1)
    rows = [[choices.text(CELLS, 3) for _ in headings] for _ in values]
    table = [headings, *rows]
    for row, cell in zip(table, [choices.one_of(NAMES), *values], strict=True):
        row.insert(column, cell)
    check_hidden(choices, layout(table, choices), values, layout.__name__)


def as_csv(table, choices):
    file = io.StringIO()
    quoting = choices.one_of([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(file, delimiter=choices.one_of(",;\t"), quoting=quoting).writerows(table)
    return file.getvalue().replace("\r\n", choices.one_of(["\n", "\r\n"]))


def as_markdown(table, choices):
    rows = [" | ".join(one_line(cell).replace("\\", "\\\\").replace("|", "\\|") for cell in row) for row in table]
    rows.insert(1, " | ".join([choices.one_of(["---", ":-:"])] * len(table[0])))
    return "\n".join(f"| {row} |" for row in rows)


def as_html(table, choices):
    tags = [choices.one_of(["th", "td"]), "td", "td"]
    rows = [
        "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row) for tag, row in zip(tags, table, strict=True)
    ]
    return f"<table>{choices.one_of(['', chr(10)]).join(f'<tr>{row}</tr>' for row in rows)}</table>"


def as_aligned(table, choices):
    table = [[one_line(cell) for cell in row] for row in table]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    pad, gap = choices.one_of([str.ljust, str.rjust]), choices.one_of(["  ", " | ", " │ "])
    lines = [gap.join(map(pad, row, widths)) for row in table]
    if choices.flag():
        lines.insert(1, gap.join("-" * width for width in widths))
    return "\n".join(lines)


def as_lists(table, choices):
    shape = choices.one_of([table, list(map(tuple, table)), {"columns": table[0], "rows": table[1:]}])
    return choices.one_of([json.dumps, repr])(shape)


def as_objects(table, choices):
    return choices.one_of([json.dumps, repr])([dict(zip(table[0], row, strict=True)) for row in table[1:]])


LAYOUTS = [as_csv, as_markdown, as_html, as_aligned, as_lists, as_objects]


def one_line(cell):
    return " ".join(cell.split())


def check_field(choices):
    name, value = choices.one_of(NAMES), choices.one_of([*NUMBERS, *PLAIN_WORDS])
    whole = "a" + choices.text(CELLS, 3) + value + choices.text(CELLS, 3)
    tag = name.replace(" ", "_")
    layouts = {
        "json": json.dumps({"a": [{name: choices.one_of([whole, [whole], {"b": whole}])}]}),
        "line": f"{name}{choices.one_of([': ', ':', '=', ' = '])}{one_line(whole)}",
        "quoted": f"{name}: {choices.one_of([json.dumps, repr])(whole)}",
        "block": f"{name}:{choices.one_of(['', ' |'])}\n  a\n  {one_line(whole)}",
        "element": f"<pay><{tag} kind='a'>{html.escape(whole)}</{tag}></pay>",
    }
    layout = choices.one_of(layouts)
    check_hidden(choices, layouts[layout], [value], layout)


def check_hidden(choices, text, values, layout):
    before = choices.one_of(["", "Payments\n\n", "Here are 2 rows:\n", "```\n", "total,when\n450,today\n\n"])
    text = before + text + choices.one_of(["", "\n", "\n\n(2 rows)", "\n```"])
    for _ in range(choices.below(3)):
        text = choices.one_of(["{}", "Result: {}"]).format(json.dumps({"out": text}, ensure_ascii=choices.flag()))
    shown = json.dumps(read({"text": text}))
    assert not any(value in shown for value in values), f"a value survives in {layout}: {text!r} {shown}"


def check_secret(choices):
    signs = [*"ab-_/+=%&<>'\"\\| é😀", "ab", "[secret]"]
    secrets = [f"{choices.text(signs, 2)}k{number}Zq7x{choices.text(signs, 3)}" for number in range(2)]
    secrets = [secret.replace("\0", "").encode(errors="ignore").decode() for secret in secrets]
    spellings = [str, quote, quote_plus, html.escape, json.dumps, lambda secret: json.dumps(json.dumps(secret))]
    pieces = [choices.text(signs, 2) + choices.one_of(spellings)(choices.one_of(secrets)) for _ in range(3)]
    text, scrubber = "".join(pieces) + " end.", scrub.Scrubber(secrets)
    shown = tail = ""
    for chunk in cut(text):
        safe, tail = scrubber.split(tail + chunk)
        shown += safe
    shown += scrubber.text(tail)
    assert shown == scrubber.text(text), f"the cutting changes the text: {secrets} {text!r} {shown!r}"
    assert not any(secret in shown for secret in secrets), f"a secret survives: {secrets} {text!r}"
    assert "Zq7x" not in scrubber.text(pieces[0]), f"a spelling survives: {secrets} {pieces[0]!r}"
