"""What the real server takes from a client. It runs under caps on memory and processor time."""

import resource
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPResponse
from types import SimpleNamespace

import httpx
import psutil
import pytest
from django.urls import reverse
from websockets.exceptions import ConnectionClosed

from chatapp.chats import attachments
from chatapp.operations.server import request_limits
from tests.people import PASSWORD, eventually
from tests.product import MANAGE, Product
from tests.web.test_socket import Browser

pytestmark = pytest.mark.slow

UPLOAD, JSON = "/api/v1/attachments", "/api/v1/conversations"
MULTIPART = "multipart/form-data; boundary=edge"
FILE = b'--edge\r\nContent-Disposition: form-data; name="file"; filename="notes.txt"\r\n\r\n'
END = b"\r\n--edge--\r\n"
# So that the tests need not send a gigabyte.
WITH_LESS_ROOM = f"""
import runpy, sys
sys.path.insert(0, {str(MANAGE.parent)!r})
import daphne.server
from chatapp.operations.server import request_limits
request_limits.MOST_HELD = 130_000_000
runpy.run_path({str(MANAGE)!r}, run_name="__main__")
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Product(tmp_path_factory.mktemp("intake")) as product, httpx.Client(trust_env=False, timeout=60) as http:
        product.apply({"users": [{"username": "support", "password": PASSWORD}]})
        product.entry = product.folder / "entry.py"
        product.entry.write_text(WITH_LESS_ROOM)
        process = psutil.Process(product.start().process.pid)
        process.rlimit(resource.RLIMIT_DATA, (process.memory_info().data + 700 * 2**20,) * 2)
        process.rlimit(resource.RLIMIT_CPU, (round(sum(process.cpu_times()[:2])) + 40,) * 2)
        http.base_url, http.headers = product.url, product.authorization("support")
        yield SimpleNamespace(product=product, http=http)
        assert "Exception inside application" not in product.output


def begin(site, path, *headers, method="POST"):
    client = socket.create_connection(("127.0.0.1", site.product.port), timeout=30)
    client.sendall("\r\n".join([f"{method} {path} HTTP/1.1", "Host: 127.0.0.1", *headers, "", ""]).encode())
    return client


def reply_on(client):
    with closing(HTTPResponse(client)) as reply:
        reply.begin()
        return reply.status, reply.read().decode()


def upload(site, content):
    return site.http.post(UPLOAD, content=content, headers={"Content-Type": MULTIPART})


def test_the_routes_that_take_files_have_room_for_the_largest():
    assert set(request_limits.UPLOAD_PATHS) == {reverse("drafts"), reverse("api:upload")}
    assert attachments.LARGEST < request_limits.LARGEST_UPLOAD


@pytest.mark.parametrize(
    ("method", "path", "header", "words"),
    [
        ("POST", UPLOAD, "Authorization: Bearer wrong", '{"detail": "The request is larger than 30 MB."}'),
        ("POST", JSON, "Expect: 100-continue", '{"detail": "The request is larger than 2.5 MB."}'),
        ("POST", "/attachments/?from=chat", "HX-Request: true", '"toast error">The request is larger than 30 MB.'),
        ("PUT", "/accounts/login/", "Accept: text/html", "<h1>This is too large</h1>"),
        ("GET", "/live/", "Upgrade: websocket", "larger than 2.5 MB"),
    ],
)
def test_a_large_body_is_refused_before_it_is_sent(site, method, path, header, words):
    with begin(site, path, header, f"Content-Type: {MULTIPART}", "Content-Length: 200000000", method=method) as client:
        assert client.recv(12, socket.MSG_PEEK | socket.MSG_WAITALL) == b"HTTP/1.1 413"
        assert words in reply_on(client)[1]


@pytest.mark.parametrize(("path", "size", "count"), [(UPLOAD, 100_000, 301), (JSON, 100_000, 27), (JSON, 1, 500_001)])
def test_a_chunked_body_is_refused_before_it_ends(site, path, size, count):
    with begin(site, path, "Transfer-Encoding: chunked") as client:
        client.sendall(b"%x\r\n%s\r\n" % (size, b"x" * size) * count)
        assert reply_on(client)[0] == 413


def test_a_client_that_sends_everything_before_it_listens_gets_the_refusal(site):
    with begin(site, UPLOAD, f"Content-Type: {MULTIPART}", "Content-Length: 200000000") as client:
        for _ in range(200):
            client.sendall(b"a line\r\n" * 125_000)
        assert reply_on(client)[0] == 413


@pytest.mark.parametrize("is_chunked", [False, True])
def test_the_largest_file_arrives_whole(site, is_chunked):
    data = b"1\n" * (attachments.LARGEST // 2)
    added = upload(site, iter([FILE, data, END]) if is_chunked else FILE + data + END)
    assert added.status_code == 201, added.text
    assert site.http.get(f"{UPLOAD}/{added.json()['id']}").content == data


def test_a_form_of_very_many_parts_or_fields_is_refused(site):
    field = b'--edge\r\nContent-Disposition: form-data; name="a"\r\n\r\n1\r\n'
    for part in (field, FILE + b"1\r\n", b"--edge\r\n"):
        assert upload(site, part * (29_000_000 // len(part)) + END).status_code == 400
    headers = {"Content-Type": "application/x-www-form-urlencoded", "Cookie": f"sayso_csrf={'a' * 32}"}
    assert site.http.post("/accounts/login/", content=b"a=1&" * 600_000, headers=headers).status_code == 400


def test_large_bodies_that_never_end_leave_room_for_small_ones_and_give_theirs_back(site):
    large = FILE + b"x" * 19_000_000 + END
    with ExitStack() as clients:
        for _ in range(4):
            clients.enter_context(begin(site, UPLOAD, "Content-Length: 30000000")).sendall(b"x" * 29_999_999)
        refused = upload(site, large)
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "5")
        assert upload(site, FILE + b"small" + END).status_code == 201
    eventually(lambda: upload(site, large).status_code == 201)


def test_uploads_at_once_all_arrive(site):
    with ThreadPoolExecutor(12) as clients:
        replies = clients.map(lambda _: upload(site, FILE + b"1\n" * 2_000_000 + END), range(12))
    assert [reply.status_code for reply in replies] == [201] * 12


@pytest.mark.parametrize("how", ["send", "ping"])
def test_a_websocket_that_keeps_talking_is_cut_off(site, how):
    browser = Browser(site.product, "support")
    with closing(browser.http), browser.socket() as page, pytest.raises(ConnectionClosed):
        for number in range(4_000):
            getattr(page, how)(f"{number:100}")
        while True:
            page.recv(10)
