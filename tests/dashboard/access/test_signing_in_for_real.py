"""The real site and command, and a stand-in for the OAuth routes of three self-hosted forges."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest

from tests.support.deployment import Deployment
from tests.support.services import free_port, is_listening, wait_for

# forge: where it asks the person, trades the code, and tells of the user; and its key for a login
FORGES = {
    "github": ("/login/oauth/authorize", "/login/oauth/access_token", "/api/v3/user", "login"),
    "gitlab": ("/oauth/authorize", "/oauth/token", "/api/v4/user", "username"),
    "gitea": ("/login/oauth/authorize", "/login/oauth/access_token", "/api/v1/user", "login"),
}


class OAuth(BaseHTTPRequestHandler):
    """A code, and the token that it buys, is `ID.LOGIN`."""

    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        forge = self.path.split("/")[1]
        is_right = self.path == f"/{forge}{FORGES[forge][1]}" and form["client_secret"] == [forge]
        self.answer({"access_token": form["code"][0]} if is_right else None)

    def do_GET(self):
        address = urlsplit(self.path)
        forge = address.path.split("/")[1]
        token = parse_qs(address.query).get("access_token") or [self.headers["Authorization"]]
        uid, login = token[-1].split()[-1].split(".")
        user = {"id": int(uid), FORGES[forge][3]: login, "email": "root@forge.example"}
        self.answer(user if address.path == f"/{forge}{FORGES[forge][2]}" else None)

    def answer(self, content):
        self.send_response(200 if content else 404)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(content or {}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with ThreadingHTTPServer(("127.0.0.1", 0), OAuth) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        variables = {"WEB_CONCURRENCY": "1", "no_proxy": "127.0.0.1"}
        for forge in FORGES:
            url = f"http://127.0.0.1:{server.server_port}/{forge}"
            for key, value in {"URL": url, "CLIENT_ID": "id", "CLIENT_SECRET": forge}.items():
                variables[f"ULPGATE_{forge.upper()}_{key}"] = value
        site = Deployment(tmp_path_factory.mktemp("site"), **variables)
        try:
            added = site.command("user", "add", "root", "--site-admin", "--json")
            site.password = json.loads(added)["password"]
            site.serve("--only=site")
            site.root = Browser(site.url)
            site.root.sign_in("root", site.password)
            added = site.root.submit("/new", slug="secret").headers["Location"]
            assert "Added secret" in site.root.get(added).text
            yield site
        finally:
            site.close()
            server.shutdown()


class Browser(httpx.Client):
    def __init__(self, url):
        super().__init__(base_url=url, trust_env=False, timeout=60)

    def submit(self, path, **form):
        self.get("/accounts/login/")
        return self.post(path, data=form | {"csrfmiddlewaretoken": self.cookies["csrftoken"]})

    def sign_in(self, name, password):
        return self.submit("/accounts/login/", login=name, password=password)

    def visit_forge(self, forge, code, process="login"):
        away = urlsplit(
            self.submit(f"/accounts/{forge}/login/?process={process}").headers["Location"]
        )
        assert away.path == f"/{forge}{FORGES[forge][0]}"
        query = {key: value for key, (value,) in parse_qs(away.query).items()}
        self.get(query["redirect_uri"], params={"code": code, "state": query["state"]})
        return self

    def name(self):
        found = re.search(r"<h1>(\S+)", self.get("/accounts/").text)
        return found and found[1]


@pytest.mark.parametrize("forge", FORGES)
def test_a_forges_namesake_of_the_site_admin_gets_nothing(site, forge):
    browser = Browser(site.url).visit_forge(forge, "1.Root")
    assert browser.name() == f"root@{forge}"
    assert browser.get("/secret/settings").status_code == 404
    assert browser.get("/new").status_code == 403
    assert browser.get("/accounts/password/", follow_redirects=True).url.path == "/accounts/"


def test_a_role_follows_the_forges_id_and_not_the_login(site):
    Browser(site.url).visit_forge("gitlab", "2.alice")
    site.command("user", "grant", "alice@gitlab", "secret", "admin")
    renamed = Browser(site.url).visit_forge("gitlab", "2.alicia")
    successor = Browser(site.url).visit_forge("gitlab", "3.alice")
    assert (renamed.name(), successor.name()) == ("alice@gitlab", "alice@gitlab-2")
    assert [b.get("/secret/settings").status_code for b in (renamed, successor)] == [200, 404]
    assert "the command line" in renamed.get("/secret/settings/audit").text


def test_a_signed_in_person_links_and_unlinks_a_login(site):
    site.root.visit_forge("gitea", "4.boss", "connect")
    assert Browser(site.url).visit_forge("gitea", "4.boss").name() == "root"
    link = re.search(r'name="account" value="(\d+)"', site.root.get("/accounts/").text)[1]
    site.root.submit("/accounts/", account=link)
    assert Browser(site.url).visit_forge("gitea", "4.boss").name() == "boss@gitea"


def test_a_callback_that_this_browser_did_not_ask_for_is_refused(site):
    browser = Browser(site.url)
    page = browser.get("/accounts/github/login/callback/?code=1.root&state=made-up")
    assert "Not signed in" in page.text
    assert browser.name() is None


def test_a_reset_and_a_removal_each_end_a_session(site):
    browser = Browser(site.url)
    for words in (["add", "bob"], ["password", "bob"]):
        password = json.loads(site.command("user", *words, "--json"))["password"]
        assert browser.name() is None
        browser.sign_in("bob", password)
        assert browser.name() == "bob"
    site.command("user", "remove", "bob")
    assert browser.name() is None


def test_two_processes_share_one_count_of_guesses(site):
    port = free_port()
    site.start("serve", f"--port={port}", "--only=site")
    wait_for(lambda: is_listening(port))
    browsers = [Browser(site.url), Browser(f"http://127.0.0.1:{port}")]
    pages = [browsers[n % 2].sign_in("nobody", "guess").text for n in range(6)]
    assert ["Too many attempts" in page for page in pages] == [False] * 5 + [True]
