from concurrent.futures import ThreadPoolExecutor

from chatapp.lib.sqlite.base import FairLock
from tests.people import eventually


def test_waiters_go_in_order_and_the_holder_cannot_pass_them():
    lock, order = FairLock(), []

    def take(name):
        assert lock.acquire(20)
        order.append(name)
        lock.release()

    assert lock.acquire(0)
    with ThreadPoolExecutor(5) as threads:
        for number in range(5):
            threads.submit(take, number)
            eventually(lambda: len(lock._line) == number + 2)  # noqa: B023
        lock.release()
        take("again")
    assert order == [0, 1, 2, 3, 4, "again"]


def test_one_who_gave_up_is_not_waited_for():
    lock = FairLock()
    assert [lock.acquire(0), lock.acquire(0)] == [True, False]
    lock.release()
    assert lock.acquire(0)
