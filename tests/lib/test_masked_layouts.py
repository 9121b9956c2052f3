"""Masking in aligned tables and in markup, and leaving alone the prose and code that only look like a table."""

import json

import pytest

from chatapp.lib.masking import Masker
from chatapp.servers.models import Controls
from tests.capped import problem_of

masker = Masker(["card*"])
A, B = "4111111111111111", "5500005555555559"


@pytest.mark.parametrize(
    "text",
    [
        "Hi,\nPlease reset your password\nOrder 1042 ships on Monday\nThanks",
        "Password reset\nHi Sales,\nyour link is on its way.\nThanks",
        "import secrets\nimport os\nDEBUG = True",
        "from x import token, parse\nfoo(a, b)\nbar(c, d)\n",
        "def login(user, password, host):\n    connect(user, port, host)\n    return call(a, retries, b)\n",
        "login(user,password,host)\nconnect(user,port,host)",
        "print(token)\nmain()\nexit",
        "def f():\n    return token\nclass Reader\n",
        "SELECT id,\n  password,\n  name,\n  email\nFROM users",
        "name,role\nSales,Driver\nDesk,Secretary\nShop,Driver",
        "Secretary\nTreasurer\nDriver",
        "Keep it secret.  Tell nobody.\nThe rest follows.  Thanks.",
        "<table><tr><td>Reset your password</td></tr><tr><td>Order 1042 ships on Monday</td></tr></table>",
        "Run it as: login <user> <password> and wait.",
    ],
)
def test_prose_and_code_that_mention_a_sensitive_name_stay_whole(text):
    arguments = {"body": text, "path": "retries.py", "to": "Driver"}
    assert Controls().masker.data(arguments) == arguments


@pytest.mark.parametrize(
    ("table", "values"),
    [
        ("password\n{}\n{}", ["correct horse battery", "staple"]),
        ("Admin password\n{}\n{}", ["swordfish", "correct horse battery"]),
        ("who, new password\nDesk, {}\nShop, {}", ["swordfish", "staple"]),
        ("Exported,today\nwho,Admin password\nDesk,{}\nShop,{}", ["swordfish", "staple"]),
        ("who,passwords (old, new\nDesk,{},x\nShop,{},y", ["pin4111", "55000055"]),
        ("Our passwords\nnone is set yet\n{}\n{}", ["pin4111", "55000055"]),
    ],
)
def test_a_heading_that_could_be_prose_still_masks_its_values(table, values):
    assert Controls().masker.data(table.format(*values)) == table.format("[masked]", "[masked]")


@pytest.mark.parametrize(
    "table",
    [
        "┌────┬──────────────────┐\n│ id │ card_number      │\n├────┼──────────────────┤\n│  1 │ {A} │\n│  2 │ {B} │",
        "id  card_number       amount\n--  ----------------  ------\n1   {A}  20\n    {B}  450\n\n2 rows, 470 in all",
        "Payments\n   id       card_number  amount\n0   1  {A}      20\n1   2  {B}     450",
        "NAME        CARD NUMBER        AGE\r\nFront desk  {A}   3d\r\nShop        {B}   4d\r\n",
        "Payments  March\nid  card_number\n1   {A}\n2   {B}",
        "Holder       Desk\nCard number  {A}\nTotal        450\nMemo         by {A}",
        "<table><tr><th>id<th><b>Card</b></tr><tr><td>1</td><td class='n'>{A}</td><tr><td>2<td>{B}</table> by {A}",
        "<TABLE><TR><TD>a</TD><TD>b</TD><TD>Card&nbsp;no</TD></TR><TR><TD colspan=2>450</TD><TD>{A}</TD></TR></TABLE>",
        "<table><tr><th>Card</th><td>{A}</td></tr><tr><th>Total</th><td>450</td></tr></table>",
        "<table><tr><th>card<th>n<tr><td>{A}<td>1</table><table><tr><th>total<th>n<tr><td>450<td>1</table>",
        "<table><tr><th>id<th>card<tr><td><table><tr><td>1<td>2</table><td>{A}<tr><td>2<td>{B}",
        "<table><tr><td>card_number</td></tr><tr><td>{A}</td></tr><tr><td>{B}</td></tr></table>",
        "<table><tr><td>Card details<tr><td>They are as follows.<tr><td>{A}<tr><td>Thanks</table>",
        "Result: card_number: {A}\nNote: Card = {B}",
        "<pay><cardNumber>{A}</cardNumber><card/><total>450</total><memo>by {A}</memo></pay>",
    ],
)
@pytest.mark.parametrize("wrap", [str, lambda table: json.dumps({"out": table}, ensure_ascii=False)])
def test_a_column_or_element_is_masked_and_nothing_else(table, wrap):
    assert masker.data(wrap(table.format(A=A, B=B))) == wrap(table.format(A="[masked]", B="[masked]"))


def test_what_is_inside_a_masked_element_is_masked_where_it_recurs():
    clean = masker.data(f"<cards><card><no>{A}</no></card><no>{B}</no></cards> Paid by {A} and {B}")
    assert clean == "<cards>[masked]</cards> Paid by [masked] and [masked]"


@pytest.mark.parametrize(
    "plain",
    [
        "id  method  amount\n1   card    450\n2   cash    120",
        "who   method\nDesk  card\nShop  cash",
        "<table><tr><th>who<th>method<tr><td>Desk<td>card<tr><td>Shop<td>cash</table>",
        '<div class="card"><p>Total 450</p></div>',
    ],
)
def test_the_word_alone_masks_nothing(plain):
    assert masker.data(plain) == plain


def mask_awkward_layouts():
    units = ["<card>", "<card", "<table><tr><td>card", "<tr><td colspan=999>card", "card  ", "a  card\n", "<a", "  "]
    for unit in units:
        many = unit * (100_000 // len(unit))
        assert A not in masker.data(f"card: {A}\n\n{many}\n{many}" + "</card></table>" * 5000)


@pytest.mark.slow
def test_no_layout_makes_masking_cost_more_than_its_size():
    assert problem_of(mask_awkward_layouts) == ""


@pytest.mark.parametrize("table", ["who   card\nDesk  {}\n      {}", "id  card       who\n1   {}\n    {}"])
def test_a_word_is_masked_in_a_row_whose_other_cells_are_blank(table):
    assert masker.data(table.format("swordfish", "staple")) == table.format("[masked]", "[masked]")


@pytest.mark.parametrize(
    "text",
    [
        "memo | card\n-----+-----\na|b  | {}\nc    | {}",
        "memo  | card\ncard| | {}\nc     | {}",
        "id | who  | card\n|  | card | {}\n   | a    | {}",
        "id | who   | n | card\n   | cards |   | {}\n   |       |   | {}",
        "id │ card      │ memo\n   │ {} │ a|b\n2  │ {} │ c",
    ],
)
def test_a_bar_inside_a_cell_of_an_aligned_table_moves_no_column(text):
    assert masker.data(text.format("swordfish", "lionfish1")) == text.format("[masked]", "[masked]")


def test_a_quoted_value_goes_on_past_an_escaped_quote():
    assert masker.data(r"card: 'a\';swordfish', n: 1") == "card: [masked], n: 1"
