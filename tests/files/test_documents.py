"""Office files become text, and a phone's photo an image."""

import base64
import io
import re
import zipfile
from datetime import date, datetime, time, timedelta

import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from PIL import Image

from chatapp.chats.models import Attachment, Turn
from chatapp.lib.documents import child, reader, sheets
from chatapp.lib.files import File
from tests.engine.test_attachments import first_message, post, send, upload
from tests.files.saved import edited, sample, workbook

ORDERS = "## Sheet: Orders\n\n| City | Day | Total |\n| Plzeň | 2024-02-01 | 19.99 |"
XLSX = workbook(Orders=[["City", "Day", "Total"], ["Plzeň", date(2024, 2, 1), 19.99]])


def test_office_files_reach_the_model_as_text_and_are_kept_as_they_came(direct):
    files = {"orders.xlsx": XLSX, "no ending": XLSX}
    files |= {name: sample(name) for name in ("orders.xls", "orders.ods", "policy.docx", "sales.pptx")}
    chat = send(direct, *(upload(name, data) for name, data in files.items()))
    assert isinstance(chat, dict), chat
    told = first_message(direct)
    assert (told.count(ORDERS), chat["notices"]) == (4, [])
    for words in ("# Refund policy", "days [see below]", "| Plzeň | 4111222200007919 |", "by 12%", "Mention the mugs"):
        assert words in told
    assert [file.read() for file in Turn.objects.get().attachments.all()] == list(files.values())


@pytest.mark.parametrize(
    ("value", "number_format", "read"),
    [
        (date(2024, 2, 1), "mm-dd-yy", "2024-02-01"),
        (datetime(2024, 2, 1, 13, 5, 7), "d-mmm", "2024-02-01 13:05:07"),
        (date(1850, 3, 4), "yyyy-mm-dd", "1850-03-04"),
        (datetime(1850, 3, 4, 6, 30), "yyyy-mm-dd h:mm", "1850-03-04 06:30:00"),
        (-0.25, "h:mm", "-6:00:00"),
        (-1e6, "yyyy-mm-dd", "[unreadable date]"),
        (time(13, 5), "h:mm", "13:05:00"),
        (timedelta(hours=36, seconds=10), "[h]:mm", "36:00:10"),
        (1042, "General", "1042"),
        (4111222200007919, "General", "4111222200007919"),
        (9400111899223197, "General", "9.4001118992232e+15 (rounded)"),
        (-1234567890123456789, "0", "-1.23456789012346e+18 (rounded)"),
        (1.1 * 3, "General", "3.3"),
        (1.5e-7, "General", "0.00000015"),
        (1234.567, '#,##0 "€"', "1234.567"),
        (-5, "0.00;[Red]0.00", "-5"),
        (0, "General", "0"),
        (False, "General", "FALSE"),
        ("#DIV/0!", "General", "#DIV/0!"),
        ("00501", "@", "00501"),
        ("Tea | mug\nsent", "General", "Tea \\| mug ↵ sent"),
    ],
)
def test_a_cell_is_read_by_its_value(value, number_format, read):
    def style(book):
        book.active["A2"].number_format = number_format

    assert sheets.read(workbook(style, Cells=[["Value"], [value]]), 1000).text.endswith(f"| Value |\n| {read} |")


def test_an_early_date_is_found_among_other_cells_and_in_a_workbook_that_counts_from_1904():
    def from_1904(book):
        book.epoch = datetime(1904, 1, 1)

    data = workbook(from_1904, Days=[[], [None, -5, time(6)], [], [None, date(1903, 5, 5), -7]])
    assert sheets.read(data, 1000).text.endswith("| -5 | 06:00:00 |\n\n| 1903-05-05 | -7 |")


def with_text(name, part, old, new):
    return edited(sample(name), part, lambda xml: xml.replace(old, new, 1))


def open_document(name, before):
    styles = "".join(
        f'<style:style xmlns:style="urn:oasis:names:tc:opendocument:xmlns:style:1.0" style:name="{style}" '
        f'style:family="text"><style:text-properties style:text-position="{position} 58%"/></style:style>'
        for style, position in [("Up", "super"), ("Down", "-33%"), ("Level", "0%")]
    )
    span = '<text:span text:style-name="{}">{}</text:span>'.format

    def change(xml):
        xml = xml.replace("<office:body>", f"<office:automatic-styles>{styles}</office:automatic-styles><office:body>")
        xml = re.sub(r'office:string-value="[^"]*"', "", xml)
        return xml.replace(before, f"1{span('Level', 0)}{span('Up', 2)} x{span('Down', 'max')} {before}", 1)

    return edited(sample(name), "content.xml", change)


def test_raised_and_lowered_text_does_not_run_into_its_neighbour():
    word = '</w:t></w:r><w:r><w:rPr>{}</w:rPr><w:t xml:space="preserve">{}'.format
    runs = [word("", "10"), word('<w:rStyle w:val="Power"/>', 2), word("", " x")]
    runs += [word('<w:vertAlign w:val="subscript"/>', "max"), word("", " 1")]
    runs += [word('<w:vertAlign w:val="superscript"/>', "st")]
    styles = '<w:style w:styleId="Up"><w:rPr><w:vertAlign w:val="superscript"/></w:rPr></w:style>'
    styles += '<w:style w:styleId="Power"><w:basedOn w:val="Up"/></w:style></w:styles>'
    docx = with_text("policy.docx", "word/document.xml", "Refund policy", "".join(runs))
    docx = edited(docx, "word/styles.xml", lambda xml: xml.replace("</w:styles>", styles))
    slide = '</a:t></a:r><a:r><a:rPr baseline="{}"/><a:t>{}'.format
    runs = [slide(0, "10"), slide(30000, 2), slide(0, " x"), slide(-25000, "max")]
    pptx = with_text("sales.pptx", "ppt/slides/slide1.xml", "</a:t>", "".join(runs) + "</a:t>")
    up, down = (InlineFont(vertAlign=shift) for shift in ("superscript", "subscript"))
    xlsx = workbook(Sums=[[CellRichText("10", TextBlock(up, "2"), " x", TextBlock(down, "max"))]])
    files = [docx, pptx, xlsx, open_document("returns.odt", "Brno"), open_document("orders.ods", "City</")]
    texts = [child.read_office(data, 1000, is_expected=True).text for data in files]
    assert ["10² x_(max)" in text for text in texts] == [True] * 5, texts
    assert " 1st" in texts[0]


def test_nothing_in_a_workbook_is_left_out_in_silence():
    def hide(book):
        book["Rates"].sheet_state = "hidden"
        book["Sums"].row_dimensions[2].hidden = True

    data = workbook(hide, Sums=[[None, "Tea", "=1+1"], [None, "Mug", 3]], Rates=[["VAT"]], Blank=[])
    text = sheets.read(data, 1000).text
    for words in (
        "saved without their results",
        "| Mug | 3 |",
        "## Sheet: Rates (hidden)",
        "Blank\n\n[This sheet is empty.]",
    ):
        assert words in text
    assert "without their results" not in sheets.read(XLSX, 1000).text


@pytest.mark.parametrize(
    ("results", "read"),
    [((0, 0), "| [not calculated] | [not calculated] |"), ((119, 0), "| 119 | [0, or not calculated] |")],
)
def test_the_zero_that_a_writer_puts_in_place_of_a_result_does_not_pass_for_one(results, read):
    def fill(xml):
        return re.sub(r"<v ?/>|<v></v>", "<v>{}</v>", xml).format(*results)

    data = edited(workbook(Sums=[[0, 119, "=A1+B1", "=A1*B1"]]), "xl/worksheets/sheet1.xml", fill)
    assert sheets.read(data, 1000).text.endswith(f"| 0 | 119 {read}")
    calculated = edited(data, "xl/workbook.xml", lambda xml: xml.replace('fullCalcOnLoad="1"', ""))
    assert sheets.read(calculated, 1000).text.endswith(f"| 0 | 119 | {results[0]} | 0 |")


def test_opendocument_text_and_slides_are_read():
    text, slides = (
        child.read_office(sample(name), 1000, is_expected=True).text for name in ("returns.odt", "mugs.odp")
    )
    assert text == "# Returns in Plzeň\n\n| City | Card number |\n| Brno | 4111222200007919 |"
    assert ("Mugs fell by 3%" in slides, "Mention the tea" in slides) == (True, True)


@pytest.mark.parametrize(("name", "stream"), [("old.doc", "WordDocument"), ("old.ppt", "PowerPoint Document")])
def test_an_old_word_or_powerpoint_file_stays_data(name, stream):
    # The name of its stream is what tells one of the old formats from another.
    entry = stream.encode("utf-16-le").ljust(64, b"\0") + (2 * len(stream) + 2).to_bytes(2, "little")
    data = bytearray(sample("orders.xls"))
    start = data.index("Workbook".encode("utf-16-le"))
    data[start : start + len(entry)] = entry
    file = reader.Reader(1000).read(File.of(name, "", bytes(data)))
    assert (file.text, file.problem) == (None, "")


def test_a_long_sheet_is_visibly_shortened_and_leaves_room_for_the_next(direct):
    data = workbook(Log=[[row, "x" * 200] for row in range(1000)], Summary=[["Total", 640]])
    chat = send(direct, upload("log.xlsx", data))
    told = first_message(direct)
    assert f"[{1000 - told.count('x |'):,} more rows were left out]\n\n## Sheet: Summary\n\n| Total | 640 |" in told
    assert told.count("x |") > 450
    assert "Shortened" in direct.browser("support").get(f"/chats/{chat['id']}/").text


def test_a_phones_photo_is_sent_as_an_upright_jpeg(direct):
    chat = send(direct, upload("IMG_0042.HEIC", sample("photo.heic")))
    assert isinstance(chat, dict), chat
    kind, _, encoded = first_message(direct)[1]["image_url"].partition(",")
    photo = Image.open(io.BytesIO(base64.b64decode(encoded)))
    assert (kind, photo.size, dict(photo.getexif())) == ("data:image/jpeg;base64", (64, 128), {})
    red, _, blue = photo.getpixel((32, 10))
    assert red > 200 > blue
    assert chat["messages"][0]["attachments"][0]["name"] == "IMG_0042.jpg"


def test_a_file_that_cannot_be_read_is_refused_with_the_cause(direct, monkeypatch):
    def stretch(book):
        book.active["XFD1048576"] = "far"

    bad = [
        ("locked.pptx", sample("locked.pptx"), "it needs a password"),
        ("cut.xlsx", XLSX[:-300], "it is damaged"),
        ("cut.xls", sample("orders.xls")[:2000], "it is damaged"),
        ("cut.heic", sample("photo.heic")[:-40], "it is damaged"),
        ("wide.xlsx", workbook(stretch, Wide=[["near"]]), "it is too large when unpacked"),
    ]
    for name, data, why in bad:
        assert post(name, data).json().get("detail") == f"“{name}” cannot be read: {why}."
    monkeypatch.setattr(reader, "SECONDS", 0.001)
    assert post("slow.xlsx", XLSX).json()["detail"] == "“slow.xlsx” cannot be read: it takes too long to read."
    assert not Attachment.objects.exists()


def test_another_archive_stays_data_and_text_that_is_named_as_a_workbook_is_text(direct):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as zipped:
        zipped.writestr("notes.txt", "Notes")
    assert "code interpreter" in send(direct, upload("notes.zip", archive.getvalue()))
    send(direct, upload("export.xls", b"City\tTotal\nBrno\t4\n"))
    assert "Brno\t4" in first_message(direct)
