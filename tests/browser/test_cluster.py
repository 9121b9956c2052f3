"""Two web processes and two workers behind nginx, with TLS."""

import signal

import pytest
from playwright.sync_api import expect

from tests.browser.pages import APPROVE, answer, ask, button, card, review, send, sign_in, until_idle, until_live, visit
from tests.cluster import Nginx, cluster
from tests.fakes.provider import Gate, Say, Use
from tests.people import declaration, refund


@pytest.mark.timeout(400)
def test_people_on_different_processes_complete_the_flow_with_redis_and_without(tmp_path, browsers, provider, ledger):
    proxy = Nginx()
    with cluster(tmp_path, SAYSO_URL=proxy.url) as site:
        site.webs[0].apply(declaration(provider, ledger))
        site.webs[0].run("check", "--deploy", "--fail-level", "WARNING")
        proxy.ports = [web.port for web in site.start().webs]
        with proxy:
            support, finance = (at(browsers, proxy, *who) for who in (("support", "1"), ("finance-1", "2")))
            visit(finance, "/approvals/")

            def refund_and_stop(done):
                gate = Gate(after=1)
                provider.script(Use(refund), Say(chunks=["Refunded, ", "and more"], hold=gate))
                provider.hung_up.clear()
                ask(support) if done == 1 else send(support, "Once more")
                expect(card(support)).to_contain_text("Waiting for Finance")
                expect(review(visit(finance, "/approvals/"))).to_have_attribute("data-state", "pending")
                finance.get_by_role("button", name=APPROVE).click()
                expect(review(finance)).to_have_attribute("data-state", "succeeded")
                expect(support.locator(".streaming")).to_contain_text("Refunded,")
                button(support, "Stop").click()
                assert provider.hung_up.wait(20)
                until_idle(support)
                expect(answer(support)).to_have_text("Refunded,")
                assert ledger.count("refund_order") == done

            refund_and_stop(1)
            site.redis.stop(signal.SIGKILL)
            refund_and_stop(2)
            site.redis.start()
            refund_and_stop(3)
            support.close()
            finance.close()
        assert ["state=approved" in web.output for web in site.webs] == [False, True]
        assert [each.output for each in site.webs + site.workers if "Traceback" in each.output] == []


def at(browsers, proxy, username, web):
    page = browsers.open(proxy.url, ignore_https_errors=True)
    page.context.add_cookies([{"name": "web", "value": web, "url": proxy.url}])
    page.goto("/accounts/login/")
    sign_in(page, username)
    return until_live(page)
