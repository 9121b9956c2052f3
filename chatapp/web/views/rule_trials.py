from django.http import HttpResponse
from django.shortcuts import render

from chatapp.policy.own_trials import try_for
from chatapp.web.forms.arguments import RunForm
from chatapp.web.forms.rule_trials import CircumstancesForm, ToolPicker
from chatapp.web.requests import Request, posted, showing_refusals


def try_call(request: Request) -> HttpResponse:
    """The page posts itself after each change, and gets the outcome, and the fields of a newly chosen tool."""
    typed = posted(request)
    picker = ToolPicker(request.user, request.GET if typed is None else typed, may_list=typed is not None)
    circumstances, tool = CircumstancesForm(request.user, typed), picker.chosen_tool
    context: dict[str, object] = {"picker": picker, "circumstances": circumstances}
    if tool:
        arguments = RunForm(tool.input_schema, None if picker.has_changed_tool else typed)
        if typed and picker.has_changed_tool:  # An argument of the same name keeps what was typed.
            arguments.initial = {name: typed[name] for name in arguments.fields if typed.get(name)}
        context |= {"arguments": arguments, "forms": [arguments, circumstances]}
        if arguments.is_valid() and circumstances.is_valid():
            with showing_refusals(arguments):
                call = circumstances.call_of(tool, arguments.cleaned_data["arguments"])
                context["outcome"] = try_for(request.user, call)
    is_update = typed is not None and request.htmx
    return render(request, "rules/trial_update.html" if is_update else "rules/trial.html", context)
