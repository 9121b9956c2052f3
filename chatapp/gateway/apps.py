from django.apps import AppConfig


class GatewayConfig(AppConfig):
    name = "chatapp.gateway"

    def ready(self) -> None:
        from chatapp.calls import runs
        from chatapp.calls.models import Run
        from chatapp.gateway.runs import AgentCaller

        runs.CALLERS[Run.Kind.AGENT] = AgentCaller
