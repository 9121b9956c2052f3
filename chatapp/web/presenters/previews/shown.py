"""A call's preview, for one of the people whom the call asks."""

from dataclasses import dataclass
from functools import cached_property

from django.utils.translation import gettext as _

from chatapp.accounts.models import User
from chatapp.calls.models import Call, Decision
from chatapp.calls.previews.requests import request_for
from chatapp.calls.previews.viewing import shown_to
from chatapp.lib.errors import Refused
from chatapp.lib.related import prefetch
from chatapp.web.presenters.previews import PreviewView
from chatapp.web.presenters.previews.changes import Change


@dataclass
class ShownPreview:
    call: Call
    viewer: User
    view: PreviewView

    @classmethod
    def of(cls, call: Call, viewer: User) -> "ShownPreview | None":
        if not call.has_previews:
            return None
        prefetch([call], "previews")
        preview = shown_to(call, viewer)
        return cls(call, viewer, PreviewView(preview)) if preview else None

    @property
    def is_loading(self) -> bool:
        return self.view.preview.is_loading

    @property
    def is_past(self) -> bool:
        return self.call.state not in Call.UNSENT

    @property
    def is_missing(self) -> bool:
        return self.call.state == Call.State.PENDING and not self.is_loading and not self.view.preview.is_ready

    @property
    def can_try_again(self) -> bool:
        """Not if there is no read for this call, such as the count of an INSERT, since it would be refused again."""
        declared = self.call.declared_preview
        if not self.is_missing or not declared or not self.call.requester:
            return False
        if self.view.was_not_run:
            try:
                request_for(self.call, declared)
            except Refused:
                return False
        return True

    @property
    def will_be_read_again(self) -> bool:
        declared = self.call.declared_preview
        return bool(declared and declared.recheck and self.view.preview.is_tool_error)

    @property
    def recheck_error(self) -> str:
        return self.view.preview.recheck_error if self.call.retry_at else ""

    @property
    def goes_with_others(self) -> bool:
        """A provider takes all approvals of a response at once, so nothing can be rechecked between its calls."""
        if not self.call.hosted or self.is_past or not self.view.preview.is_ready:
            return False
        return self.call.run.calls.unsent().filter(server=self.call.server_id or 0).exclude(pk=self.call.pk).exists()

    @property
    def version(self) -> str:
        """By which static/js/revisions.js notices that it has arrived or changed."""
        return "" if self.is_loading else self.view.preview.taken_at.isoformat()

    @cached_property
    def change(self) -> Change | None:
        earlier = self.call.preview_at(self.call.revision - 1)
        if self.call.state != Call.State.PENDING or not self.view.preview.is_change or not earlier:
            return None
        return Change(PreviewView(earlier), self.view)

    @property
    def next_step(self) -> str:
        """For an editor whose approval waits for the preview of their edit."""
        call = self.call
        if call.state != Call.State.PENDING or self.viewer.username in call.approvers:
            return ""
        mine = [vote for vote in call.decisions.all() if vote.user_id == self.viewer.pk]
        if not any(vote.why_not_counted == Decision.Discount.BEFORE_PREVIEW for vote in mine):
            return ""
        if self.is_loading:
            return _("Your edit is saved. If its preview shows nothing new, you need not approve again.")
        if self.view.preview.is_ready:
            return _("Your edit is saved. Look at its preview, then approve.")
        return _("Your edit is saved, but it has no preview. Approve if you want it sent all the same.")
