from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from chatapp.providers.actions import save_provider
from chatapp.web.forms.providers import ConnectForm
from chatapp.web.forms.reading import saved
from chatapp.web.requests import Request, require_admin


def connect(request: Request) -> HttpResponse:
    if not settings.DEMO:  # there, anyone can switch to the admin's account
        require_admin(request)
    initial = {"kind": request.GET.get("kind", "openai")}
    form = ConnectForm(request.POST if request.method == "POST" else None, initial=initial)
    if saved(form, lambda: save_provider(form.provider, request.user, form.models)):
        messages.success(request, f"{form.provider.defaults.title} is connected.")
        return redirect("new_chat")
    return render(request, "providers/connect.html", {"form": form})
