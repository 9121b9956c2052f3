"""From a prepared query's rows to what its queryset would give, with all that Django works out each time done once."""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

from django.db import DEFAULT_DB_ALIAS, models
from django.db.models import query, signals
from django.db.models.base import ModelState

from chatapp.lib import internals

Row = list[Any]


def reader(queryset: models.QuerySet[Any, Any], compiler: Any) -> Callable[[Sequence[Any], Any], Any]:
    """`compiler` has made the queryset's SQL. The reader takes a row and the connection."""
    width, make = compiler.col_count, _maker(queryset, compiler)
    by_column = compiler.get_converters([column for column, _, _ in compiler.select[:width]])
    converters = [(at, convert, column) for at, (steps, column) in by_column.items() for convert in steps]

    def read(stored: Sequence[Any], connection: Any) -> Any:
        row = list(stored[:width])
        for at, convert, column in converters:
            if row[at] is not None:
                row[at] = convert(row[at], column, connection)
        return make(row)

    return read


def _maker(queryset: models.QuerySet[Any, Any], compiler: Any) -> Callable[[Row], Any]:
    shape = internals.shape_of_results(queryset)
    if shape is query.FlatValuesListIterable:
        return itemgetter(0)
    if shape is query.ValuesListIterable:
        return tuple
    if shape is query.ValuesIterable:
        keys = list(compiler.query.selected)
        return lambda row: dict(zip(keys, row, strict=True))
    return _instance_maker(compiler.klass_info, compiler.select)


def _instance_maker(layout: dict[str, Any], selected: list[Any]) -> Callable[[Row], Any]:
    """For one model of a query, with those that are joined to it. Gives None where an outer join found no row."""
    model = layout["model"]
    places = {selected[at][0].target.attname: at for at in layout["select_fields"]}
    names = [field.attname for field in model._meta.concrete_fields if field.attname in places]
    columns, key = [places[name] for name in names], places[model._meta.pk.attname]
    joined = [(each, _instance_maker(each, selected)) for each in layout.get("related_klass_infos", [])]

    def make(row: Row) -> Any:
        if row[key] is None:
            return None
        values = [row[at] for at in columns]
        if signals.post_init.has_listeners(model):
            made = model.from_db(DEFAULT_DB_ALIAS, names, values)
        else:  # As unpickling does it. A model's own constructor takes most of the time of a wide query.
            made = model.__new__(model)
            made.__dict__.update(zip(names, values, strict=True), _state=ModelState())
            made._state.adding, made._state.db = False, DEFAULT_DB_ALIAS
        for each, make_other in joined:
            other = make_other(row)
            each["local_setter"](made, other)
            if other is not None:
                each["remote_setter"](other, made)
        return made

    return make
