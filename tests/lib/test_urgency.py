import asyncio
import threading

from chatapp.lib import handover, urgency
from chatapp.lib.threads import in_page_thread, in_thread


def order_of(monkeypatch, most_seconds, work):
    monkeypatch.setattr(urgency, "MOST_SECONDS", most_seconds)
    order = []

    async def redraw():
        await urgency.give_way()
        order.append("redrawn")

    async def send(redrawing):
        with urgency.urgent():
            await work(redrawing)
            order.append("sent")

    async def both():
        redrawing = asyncio.create_task(redraw())
        await asyncio.gather(redrawing, send(redrawing))

    asyncio.run(both())
    return order


def test_a_redraw_waits_for_the_sending_that_the_same_change_started(monkeypatch):
    assert order_of(monkeypatch, 60, lambda _: asyncio.sleep(0.01)) == ["sent", "redrawn"]


def test_but_not_for_ever(monkeypatch):
    assert order_of(monkeypatch, 0.01, lambda redrawing: asyncio.wait([redrawing])) == ["redrawn", "sent"]


def test_a_thread_that_waits_holds_up_neither_the_loop_nor_other_work():
    released = threading.Event()

    async def main():
        waiting = asyncio.gather(*(in_thread(released.wait, 30) for _ in range(3)))
        await asyncio.sleep(0.001)
        await in_page_thread(released.set)
        return await waiting

    assert asyncio.run(main()) == [True] * 3


def test_work_that_is_handed_over_together_runs_in_order_afterwards_even_if_some_fails(caplog):
    done = []

    async def main():
        loop = asyncio.get_running_loop()
        with handover.together():
            for work in (lambda: done.append(1), lambda: 1 / 0, lambda: done.append(2)):
                handover.call_on(loop, work)
            await asyncio.sleep(0)
            assert done == []
        await asyncio.sleep(0)

    asyncio.run(main())
    assert done == [1, 2]
    assert "ZeroDivisionError" in caplog.text
