"""`sayso demo` as a visitor runs it."""

import re
import shutil
import sqlite3
from contextlib import closing

from chatapp.lib.keys import load_keys
from tests import templates
from tests.people import eventually
from tests.product import Product


class Demo(Product):
    def __init__(self, folder):
        super().__init__(folder)
        # The wheel's test starts the demo with no tables, which takes seconds.
        load_keys(self.data / "demo/keys.json", required=False)
        shutil.copy(templates.sqlite(), self.data / "demo/sayso.sqlite3")

    def link(self, username=None):
        """The one that it printed, or the same for another account."""
        found = eventually(lambda: re.search(r"(http\S+/demo/enter/\w+/)(\S+)/", self.output))
        return f"{found[1]}{username or found[2]}/"

    def rows(self, query, database="store"):
        with closing(sqlite3.connect(self.data / "demo" / f"{database}.sqlite3")) as db, db:
            return db.execute(query).fetchall()
