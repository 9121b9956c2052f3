"""Documents that wait for their turn hold up nothing else, and do not wait for ever."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

from chatapp.lib.documents import reader
from chatapp.lib.files import File
from chatapp.lib.masking import Masker
from chatapp.servers import offers
from tests.files.saved import sample
from tests.samples import b64, pdf


def test_the_wait_for_a_turn_counts_and_is_named_as_the_cause(monkeypatch):
    monkeypatch.setattr(reader, "_places", places := threading.Semaphore(0))
    hurried = reader.Reader(100, seconds=0.01)
    files = [File.of("a.xls", "", sample("orders.xls")), File.of("a.pdf", "", pdf("Tea"))]
    with ThreadPoolExecutor(1) as thread:
        try:
            problems = thread.submit(lambda: [hurried.read(file).problem for file in files]).result(10)
        finally:
            places.release()
    assert problems == ["too many other files are being read, so try again in a moment"] * 2


def test_a_document_that_waits_leaves_the_loops_threads_to_other_work(monkeypatch):
    is_waiting, may_go_on = threading.Event(), threading.Event()

    def wait(self, file):
        is_waiting.set()
        may_go_on.wait()
        return file

    async def answer(*_):
        return {"contents": [{"uri": "files://a.xls", "blob": b64(sample("orders.xls"))}]}

    async def look_up_meanwhile():
        loop = asyncio.get_running_loop()
        loop.set_default_executor(ThreadPoolExecutor(1))
        reading = asyncio.create_task(offers.read_resource(SimpleNamespace(do=answer, secrets=[]), "", Masker([])))
        try:
            with ThreadPoolExecutor(1) as thread:
                assert await loop.run_in_executor(thread, is_waiting.wait, 10)
            assert await asyncio.wait_for(loop.getaddrinfo("127.0.0.1", None), 10)
        finally:
            may_go_on.set()
        return await reading

    monkeypatch.setattr(reader.Reader, "read", wait)
    monkeypatch.setattr(offers, "plain", dict)
    assert [file.name for file in asyncio.run(look_up_meanwhile()).files] == ["a.xls"]
