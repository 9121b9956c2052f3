import asyncio
import re

import httpx
import pytest
from starlette.responses import Response

from chatapp.providers.discovery import TRIAL_SECONDS
from tests.cluster import Nginx
from tests.fakes.server import LoopbackServer
from tests.product import MANAGE


class Slow(LoopbackServer):
    async def respond(self, request):
        await asyncio.sleep(0.3)
        return Response("Connected")


class HastyNginx(Nginx):
    """Its default of 60 seconds is made a thousand times shorter. The shipped file is as it was."""

    def prepare(self):
        super().prepare()
        file = self.folder / "nginx.conf"
        file.write_text(file.read_text().replace("http {", "http { proxy_read_timeout 60ms;", 1))


@pytest.mark.slow
def test_nginx_waits_for_as_long_as_connecting_a_model_may_take():
    nginx = HastyNginx()
    with Slow() as web:
        nginx.ports = [web.port, web.port]
        with nginx:
            assert httpx.post(nginx.url, verify=False, trust_env=False, timeout=60).text == "Connected"
    [seconds] = re.findall(r"proxy_read_timeout (\d+)s;", (MANAGE.parent / "deploy/nginx.conf").read_text())
    assert int(seconds) > TRIAL_SECONDS + 30
