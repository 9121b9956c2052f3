"""SIGTERM lets the work under way finish."""

import signal
import time

import pytest

from tests.cluster import cluster
from tests.fakes.provider import Use
from tests.people import declaration, lookup, states

pytestmark = [pytest.mark.slow, pytest.mark.timeout(300)]


def stop_in_mid_call(process, support, provider, ledger):
    provider.script(Use(lookup))
    held = ledger.hold_next()
    chat = support.start()
    assert held.reached.wait(30)
    process.process.send_signal(signal.SIGTERM)
    time.sleep(1)  # for the signal to arrive before the answer
    held.release()
    assert process.process.wait(40) == 0
    process.start(process.command)
    chat = support.wait(chat)
    assert (states(chat), chat["error"], len(ledger.calls)) == (["succeeded"], None, 1)


def test_one_machine_finishes_a_call_before_it_stops(product, provider, ledger):
    product.apply(declaration(provider, ledger))
    stop_in_mid_call(product.start(), product.person("support"), provider, ledger)


def test_a_worker_finishes_a_call_before_it_stops(tmp_path, provider, ledger):
    with cluster(tmp_path) as site:
        web, worker = site.webs[0], site.workers[0]
        for process, command in [(web, "serve"), (worker, "worker")]:
            process.migrates = True  # both at once
            process.launch(command)
        web.until_ready().apply(declaration(provider, ledger))
        stop_in_mid_call(worker.until_ready(), web.person("support"), provider, ledger)
