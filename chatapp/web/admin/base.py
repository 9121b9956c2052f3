from collections.abc import Callable
from typing import Any, TypeVar

from django import forms
from django.contrib import admin
from django.db.models import ManyToManyField, Model
from django.http import HttpResponse
from django.utils.text import capfirst

from chatapp.accounts.models import User
from chatapp.web.forms.freshness import FreshForm

Row = TypeVar("Row", bound=Model)


class PlainAdmin(admin.ModelAdmin[Row]):
    """Django's pages, without its talk of tables and objects."""

    show_facets = admin.ShowFacets.NEVER
    formfield_overrides = {ManyToManyField: {"widget": forms.CheckboxSelectMultiple}}
    # Each gets the row and who changes it. An admin whose action needs more overrides `save_model`.
    save_action: Callable[[Row, User], object]
    delete_action: Callable[[Row, User], object]

    def get_form(self, request: Any, obj: Row | None = None, change: bool = False, **kwargs: Any) -> Any:
        form = super().get_form(request, obj, change=change, **kwargs)
        if obj is None:
            return form
        return type(form.__name__, (FreshForm, form), {})

    def save_model(self, request: Any, row: Row, form: Any, change: bool) -> None:
        self.save_action(row, request.user)

    def delete_model(self, request: Any, row: Row) -> None:
        self.delete_action(row, request.user)

    def consequences(self, row: Row) -> list[str]:
        """What deleting it does, in sentences."""
        return []

    def get_deleted_objects(self, rows: Any, request: Any) -> Any:
        # Django would name every row that goes too: link tables, and the private titles of chats.
        _, _, forbidden, protected = super().get_deleted_objects(rows, request)
        return [sentence for row in rows for sentence in self.consequences(row)], {}, forbidden, protected

    def changelist_view(self, request: Any, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        title = capfirst(self.opts.verbose_name_plural)
        return super().changelist_view(request, {"title": title, **(extra_context or {})})
