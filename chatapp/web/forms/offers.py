from django import forms
from django.http import QueryDict
from django.utils.translation import gettext as _

from chatapp.lib.text import humanize, one_line_end, reveal, tidy
from chatapp.servers.offers import Kind, Offer
from chatapp.web.forms.fields import marked

PREFIX = "argument"
LONGEST_ARGUMENT = 200_000


class OfferForm(forms.Form):
    def __init__(self, offer: Offer, data: QueryDict | None) -> None:
        super().__init__(data, prefix=PREFIX)
        for argument in offer.arguments:
            self.fields[argument.name] = forms.CharField(
                label=marked(reveal(humanize(argument.name)), argument.required),
                help_text=reveal(argument.description),
                required=argument.required,
                strip=False,
                widget=forms.Textarea(attrs={"rows": 1, "dir": "auto"}),
            )


def arguments_in(data: QueryDict, kind: Kind) -> dict[str, str]:
    """One that was left empty is not sent, so that the server's default holds."""
    typed = {key.removeprefix(f"{PREFIX}-"): str(data[key]) for key in data if key.startswith(f"{PREFIX}-")}
    arguments = {}
    for key, text in typed.items():
        trimmed = tidy(text, _("An argument"), LONGEST_ARGUMENT)
        # Spaces count in a prompt's text, but one that was pasted along with an id would name another resource.
        arguments[key] = one_line_end(text) if kind is Kind.PROMPTS else trimmed
    return {key: text for key, text in arguments.items() if text}
