"""Office files and photos for tests. `make.py` wrote those in `samples/`."""

import io
import zipfile
from pathlib import Path

import openpyxl


def sample(name):
    return (Path(__file__).parent / "samples" / name).read_bytes()


def workbook(change=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    if change:
        change(book)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def edited(data, part, change):
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(saved := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name).decode()) if name == part else old.read(name))
    return saved.getvalue()


def word_table(rows):
    cell = "<w:tc><w:p><w:r><w:t>{}</w:t></w:r></w:p></w:tc>"
    grid = "".join(f"<w:tr>{''.join(map(cell.format, row))}</w:tr>" for row in rows if row)
    body = f"<w:body><w:tbl>{grid}</w:tbl></w:body></w:document>"
    return edited(sample("policy.docx"), "word/document.xml", lambda xml: xml.partition("<w:body>")[0] + body)
