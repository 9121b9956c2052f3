"""What a call's server asked, as a page shows it."""

import json
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from django.utils.translation import gettext_lazy

from chatapp.calls.models import Question
from chatapp.lib.text import humanize
from chatapp.web.forms.questions import QuestionForm, forms_for

_REPLIES = {
    "accept": gettext_lazy("Confirmed"),
    "decline": gettext_lazy("Declined"),
    "cancel": gettext_lazy("Not answered"),
}


@dataclass(frozen=True)
class Asked:
    message: str
    form: QuestionForm | None
    url: str

    @classmethod
    def all_of(cls, question: Question) -> list["Asked"]:
        forms = forms_for(question)
        return [cls(each["message"], forms.get(key), each.get("url", "")) for key, each in question.asked.items()]

    @property
    def host(self) -> str:
        """In ASCII, where a look-alike letter cannot pass for another."""
        return (urlsplit(self.url).hostname or "").encode("ascii", "backslashreplace").decode()


def exchanges(questions: list[Question]) -> list[tuple[str, str]]:
    """Each message that has had its answer, and that answer. A page's address stays with the person who was asked."""
    return [
        (request["message"], _reply(question.answers[key]))
        for question in questions
        for key, request in question.asked.items()
        if question.answers
    ]


def _reply(answer: dict[str, Any]) -> str:
    given = answer.get("content", {})
    lines = [f"{humanize(name)}: {json.dumps(value, ensure_ascii=False)}" for name, value in given.items()]
    return str("\n".join(lines) or _REPLIES[answer["action"]])
