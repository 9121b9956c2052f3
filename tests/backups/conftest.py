from contextlib import ExitStack
from itertools import count

import pytest

from tests.product import Product
from tests.services import Missing, PostgreSQL, new_database


@pytest.fixture(scope="package")
def postgresql():
    try:
        with PostgreSQL() as server:
            yield server
    except Missing as missing:
        pytest.skip(str(missing))


@pytest.fixture
def empty(tmp_path, request):
    """`empty("sqlite")` or `empty("postgresql")` is a product with a new data folder and database."""
    numbers = count()

    def make(database):
        (folder := tmp_path / f"{database}-{next(numbers)}").mkdir()
        product = stack.enter_context(Product(folder))
        product.env["DATABASE_URL"] = ""
        if database == "postgresql":
            product.env["DATABASE_URL"] = new_database(request.getfixturevalue("postgresql").url())
        return product

    with ExitStack() as stack:
        yield make
