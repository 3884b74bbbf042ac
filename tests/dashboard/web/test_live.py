"""An open page fetches nothing until what it shows has changed."""

import re
from datetime import timedelta

import pytest

from dashboard.gate import actions
from dashboard.web import live
from tests.dashboard.web.reading import get, link
from tests.support.in_process import settle
from tests.support.payloads import junit, sha
from tests.support.scenes import BASE, HEAD, MAINTAINER, PULL, WRONG, on_main


def opened(gate, address):
    """Gives a function that says whether the page has news, and takes them."""
    stamps = re.findall(r'data-live="(\w+)"', get(gate, address))

    def has_news():
        response = gate.client.get(address, headers={live.HEADER: stamps[-1]})
        stamps.extend(re.findall(r'data-live="(\w+)"', response.text))
        return {200: True, 204: False}[response.status_code]

    return has_news


@pytest.mark.parametrize("page", ["pull/1", "pulls", "", f"commit/{HEAD}", "case"])
def test_a_page_follows_waivers_and_pushes(gate, clock, page, django_assert_max_num_queries):
    on_main(gate, junit(a=None))
    gate.upload(junit(a=WRONG), HEAD, **PULL)
    case = link(get(gate, "/runtime/pull/1"), r"/case\?")
    has_news, pull = (
        opened(gate, case if page == "case" else f"/runtime/{page}"),
        gate.project.pulls.get(),
    )
    settle()
    with django_assert_max_num_queries(9):
        assert not has_news()

    actions.waive(pull, MAINTAINER, actions.holding(pull), "meant", days=1)
    settle()
    assert has_news() and not has_news()
    clock.ahead = timedelta(days=2)
    assert has_news() and not has_news()
    gate.upload(junit(a=None), sha("later"), **PULL)
    assert has_news()


@pytest.mark.parametrize("address", ["/", "/runtime/", f"/runtime/compare?base={BASE}&head=main"])
def test_a_page_follows_the_default_branch(gate, address):
    on_main(gate, junit(a=None))
    has_news = opened(gate, address)
    assert not has_news()
    gate.upload(junit(a=WRONG), sha("later"), branch="main", parent=BASE)
    assert has_news()
