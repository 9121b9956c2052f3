from django import forms
from django.http import QueryDict
from django.utils.translation import gettext as _

from chatapp.lib.text import humanize, reveal, tidy
from chatapp.servers.offers import Offer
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
                widget=forms.Textarea(attrs={"rows": 1, "dir": "auto"}),
            )


def arguments_in(data: QueryDict) -> dict[str, str]:
    """One that was left empty is not sent, so that the server's default holds."""
    typed = {key.removeprefix(f"{PREFIX}-"): str(data[key]) for key in data if key.startswith(f"{PREFIX}-")}
    return {key: text for key, value in typed.items() if (text := tidy(value, _("An argument"), LONGEST_ARGUMENT))}
