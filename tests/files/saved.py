"""Office files and photos for tests. `make.py` wrote those in `samples/`."""

import io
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
