import os

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "chatapp.settings")
django.setup(set_prefix=False)

from channels.routing import ProtocolTypeRouter  # noqa: E402 (these need the apps loaded)

from chatapp.api.sse import with_event_streams  # noqa: E402
from chatapp.gateway.endpoint import with_gateway  # noqa: E402
from chatapp.web.handler import Handler  # noqa: E402
from chatapp.web.live.consumer import LiveConsumer  # noqa: E402

http = with_gateway(with_event_streams(Handler()))
application = ProtocolTypeRouter({"http": http, "websocket": LiveConsumer.as_asgi()})
