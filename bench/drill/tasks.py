import math
import time
from collections.abc import Callable

from bench.drill.orders import Order
from bench.drill.people import Data, Interrupted


class Task:
    """What a chat and an agent have in common. Each works in a thread, until its calls are over."""

    def __init__(self, orders: list[Order]) -> None:
        self.orders = orders
        self.calls: list[Data] = []  # as Sayso last showed them
        self.trouble = ""
        self.ended_at = math.inf

    def run(self, step: Callable[[], None]) -> None:
        try:
            step()
        except Interrupted:
            pass  # `recover` follows.
        except (TimeoutError, ValueError) as error:
            self.trouble = str(error)
        finally:
            self.release()
            self.ended_at = time.monotonic()

    def release(self) -> None:
        for order in self.orders:
            order.is_held = False

    def work(self) -> None:
        raise NotImplementedError

    def recover(self, copied_at: float) -> None:
        """During the hold, after the data was put back to this moment."""
        raise NotImplementedError

    def finish(self) -> None:
        """Look once more when the faults are over, and do whatever is left for a person to do."""
        raise NotImplementedError
