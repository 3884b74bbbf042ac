import pytest
from django.contrib.auth.models import User
from django.test import Client

from dashboard.accounts import environment, users
from ulpgate.errors import InputError

PASSWORD = "a long enough phrase"


@pytest.fixture
def ada(db):
    return users.add("Ada", PASSWORD)


def sign_in(name, password, client=None, **meta):
    form = {"login": name, "password": password}
    return (client or Client()).post("/accounts/login/", form, **meta)


def test_a_new_site_has_no_account_and_no_way_to_sign_up(db):
    assert not User.objects.exists()
    assert "Sign in with" not in Client().get("/accounts/login/").text
    for path in ("signup/", "3rdparty/signup/", "password/reset/", "email/", "github/login/"):
        assert Client().post(f"/accounts/{path}").status_code == 404


@pytest.mark.parametrize(
    ("wanted", "given"), [("/runtime/pull/1", "/runtime/pull/1"), ("//elsewhere.example/", "/")]
)
def test_signing_in_leads_back_only_to_this_site(ada, wanted, given):
    form = {"login": "ADA", "password": PASSWORD, "next": wanted}
    assert Client().post("/accounts/login/", form)["Location"] == given


def test_signing_out_needs_a_post(ada, client):
    sign_in("ada", PASSWORD, client)
    client.get("/accounts/logout/")
    assert client.get("/accounts/").status_code == 200
    client.post("/accounts/logout/")
    assert client.get("/accounts/").status_code == 302


def test_a_changed_password_ends_the_other_sessions(ada):
    here, there, new = Client(), Client(), "another long phrase"
    sign_in("ada", PASSWORD, here)
    sign_in("ada", PASSWORD, there)
    here.post("/accounts/password/", {"oldpassword": PASSWORD, "password1": new, "password2": new})
    assert [each.get("/accounts/").status_code for each in (here, there)] == [200, 302]
    assert sign_in("ada", new).status_code == 302


@pytest.mark.parametrize(
    ("name", "password", "cause"),
    [
        ("ADA", PASSWORD, "already"),
        ("bob@github", PASSWORD, "not a name"),
        ("bob", "short", "too short"),
        ("bob", "password123", "too common"),
    ],
)
def test_a_bad_account_is_refused(ada, name, password, cause):
    with pytest.raises(InputError, match=cause):
        users.add(name, password)


def test_guesses_at_one_account_are_counted_from_anywhere(ada):
    for n in range(5):
        origin = {"REMOTE_ADDR": f"192.0.2.{n}", "HTTP_HOST": f"localhost:{8000 + n}"}
        assert "is wrong" in sign_in("aDa" if n % 2 else "ada", "guess", **origin).text
    assert "Too many attempts" in sign_in("ada", PASSWORD).text


@pytest.mark.parametrize("proxies", [0, 1])
def test_a_guesser_cannot_hide_behind_a_forged_header(ada, settings, proxies):
    def origin(address, claimed):
        if proxies:
            return {"REMOTE_ADDR": "192.0.2.100", "HTTP_X_FORWARDED_FOR": f"{claimed}, {address}"}
        return {"REMOTE_ADDR": address, "HTTP_X_FORWARDED_FOR": claimed}

    settings.ALLAUTH_TRUSTED_PROXY_COUNT = proxies
    answers = [
        sign_in(f"user{n}", "guess", **origin("192.0.2.1", f"198.51.100.{n}")) for n in range(31)
    ]
    assert ["is wrong" in answer.text for answer in answers] == [True] * 10 + [False] * 21
    assert answers[-1].status_code == 429
    assert sign_in("ada", PASSWORD, **origin("192.0.2.2", "192.0.2.1")).status_code == 302


def test_a_request_through_fewer_proxies_is_still_served(ada, settings):
    settings.ALLAUTH_TRUSTED_PROXY_COUNT = 2
    assert sign_in("ada", PASSWORD, HTTP_X_FORWARDED_FOR="192.0.2.1").status_code == 302


def test_an_https_address_implies_a_proxy(monkeypatch):
    assert [environment.proxy_count(url) for url in ("http://a", "https://a")] == [0, 1]
    monkeypatch.setenv("ULPGATE_PROXIES", "many")
    with pytest.raises(InputError, match="ULPGATE_PROXIES"):
        environment.proxy_count("https://a")


def test_half_a_forges_settings_is_an_error(monkeypatch):
    monkeypatch.setenv("ULPGATE_GITEA_CLIENT_ID", "id")
    with pytest.raises(InputError, match="ULPGATE_GITEA_CLIENT_SECRET"):
        environment.providers()
