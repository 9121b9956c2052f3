from uuid import UUID

from django.http import QueryDict
from django.utils.translation import gettext as _

from chatapp.lib.errors import Refused


def attachment_ids(data: QueryDict) -> list[UUID]:
    try:
        return [UUID(value) for value in data.getlist("attachments")]
    except ValueError:
        raise Refused(_("An attachment's id is not valid. Reload the page.")) from None
