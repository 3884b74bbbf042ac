"""Reads pages as a person would."""

import html
import re


def get(gate, address, client=None):
    response = (client or gate.client).get(address, follow=True)
    assert response.status_code == 200
    return response.content.decode()


def words(page):
    inline = re.sub(r"</(a|code|time)>", "", page)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", inline)).split())


def link(page, pattern):
    return html.unescape(re.search(rf'href="([^"]*{pattern}[^"#]*)', page)[1])
