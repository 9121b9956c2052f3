import os

from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "chatapp.settings")
pages = get_asgi_application()

from channels.routing import ProtocolTypeRouter  # noqa: E402 (these need the apps loaded)

from chatapp.web.consumer import LiveConsumer  # noqa: E402

application = ProtocolTypeRouter({"http": pages, "websocket": LiveConsumer.as_asgi()})
