"""Writes the files in `samples/`, whose writers the tests do not otherwise need.

Run it in an environment of its own, with xlwt, odfpy, python-docx, python-pptx, pillow-heif and msoffcrypto-tool.
"""

from datetime import date
from pathlib import Path

import docx
import pillow_heif
import pptx
import xlwt
from msoffcrypto.format.ooxml import OOXMLFile
from odf import draw, opendocument, presentation, style, table, text
from PIL import Image

FOLDER = Path(__file__).parent / "samples"


def write_xls():
    book = xlwt.Workbook()
    sheet = book.add_sheet("Orders")
    for column, heading in enumerate(["City", "Day", "Total"]):
        sheet.write(0, column, heading)
    sheet.write(1, 0, "Plzeň")
    sheet.write(1, 1, date(2024, 2, 1), xlwt.easyxf(num_format_str="dd/mm/yy"))
    sheet.write(1, 2, 19.99)
    book.save(FOLDER / "orders.xls")


def write_ods():
    def cell(shown, valuetype="string", **value):
        made = table.TableCell(valuetype=valuetype, **value)
        made.addElement(text.P(text=shown))
        return made

    book, sheet = opendocument.OpenDocumentSpreadsheet(), table.Table(name="Orders")
    order = [cell("Plzeň"), cell("01/02/24", "date", datevalue="2024-02-01"), cell("19,99", "float", value=19.99)]
    for cells in ([cell("City"), cell("Day"), cell("Total")], order):
        sheet.addElement(row := table.TableRow())
        for each in cells:
            row.addElement(each)
    book.spreadsheet.addElement(sheet)
    book.save(FOLDER / "orders.ods")


def write_odt():
    document, grid = opendocument.OpenDocumentText(), table.Table(name="Cards")
    document.text.addElement(text.H(outlinelevel=1, text="Returns in Plzeň"))
    grid.addElement(table.TableColumn(numbercolumnsrepeated=2))
    for cells in [("City", "Card number"), ("Brno", "4111222200007919")]:
        grid.addElement(row := table.TableRow())
        for words in cells:
            row.addElement(cell := table.TableCell())
            cell.addElement(text.P(text=words))
    document.text.addElement(grid)
    document.save(FOLDER / "returns.odt")


def write_odp():
    def frame(words):
        made = draw.Frame(width="20cm", height="3cm", x="1cm", y="1cm")
        made.addElement(box := draw.TextBox())
        box.addElement(text.P(text=words))
        return made

    deck = opendocument.OpenDocumentPresentation()
    deck.automaticstyles.addElement(layout := style.PageLayout(name="Wide"))
    deck.masterstyles.addElement(master := style.MasterPage(name="Plain", pagelayoutname=layout))
    deck.presentation.addElement(page := draw.Page(masterpagename=master))
    page.addElement(frame("Mugs fell by 3%"))
    page.addElement(notes := presentation.Notes())
    notes.addElement(frame("Mention the tea"))
    deck.save(FOLDER / "mugs.odp")


def write_docx():
    document = docx.Document()
    document.add_heading("Refund policy")
    document.add_paragraph("Within 30 days [see below], with the key _raw_token_91c7e2_.")
    grid = document.add_table(2, 2)
    for row, cells in zip(grid.rows, [("City", "Card number"), ("Plzeň", "4111222200007919")], strict=True):
        row.cells[0].text, row.cells[1].text = cells
    document.save(FOLDER / "policy.docx")


def write_pptx():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text, slide.placeholders[1].text = "Sales in May", "Tea rose by 12%"
    slide.notes_slide.notes_text_frame.text = "Mention the mugs"
    deck.save(FOLDER / "sales.pptx")


def write_locked():
    with (FOLDER / "sales.pptx").open("rb") as plain, (FOLDER / "locked.pptx").open("wb") as locked:
        OOXMLFile(plain).encrypt("open", locked)


def write_heic():
    """As a phone that is held upright saves it: on its side, with a note to turn it. Upright, its top is red."""
    pillow_heif.register_heif_opener()
    photo = Image.new("RGB", (128, 64), "blue")
    photo.paste("red", (0, 0, 64, 64))
    exif = Image.Exif()
    exif[0x0112] = 6
    photo.save(FOLDER / "photo.heic", exif=exif.tobytes())


if __name__ == "__main__":
    for write in (write_xls, write_ods, write_odt, write_odp, write_docx, write_pptx, write_locked, write_heic):
        write()
