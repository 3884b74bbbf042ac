"""A `rediss://` address, against a real Redis with a certificate of its own making."""

import subprocess

import pytest
from celery import Celery
from kombu.exceptions import OperationalError

from tests.support.services import Redis, free_port
from ulpgate.service import broker


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    if not Redis.is_installed():
        pytest.skip("Redis is not installed")
    key, certificate = (tmp_path_factory.mktemp("tls") / name for name in ("key", "certificate"))
    request = "openssl req -x509 -nodes -newkey ed25519 -subj /CN=redis"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*request.split(), *names], check=True, capture_output=True)
    port = free_port()
    files = ("--tls-key-file", key, "--tls-cert-file", certificate)
    redis = Redis("--tls-port", str(port), "--tls-auth-clients", "no", *files)
    yield port, certificate
    redis.stop()


@pytest.fixture
def connect(monkeypatch):
    def to(url):
        monkeypatch.setenv("REDIS_URL", url)
        with Celery(set_as_current=False) as app:
            app.conf.update(broker.celery_settings("runners"))
            with app.connection_for_write() as connection:
                return connection.ensure_connection(max_retries=0).channel().client.ping()

    return to


def test_an_unknown_certificate_is_refused(server, connect):
    with pytest.raises(OperationalError, match="certificate verify failed"):
        connect(f"rediss://127.0.0.1:{server[0]}/0")


def test_a_named_authority_is_trusted_for_its_own_host_alone(server, connect):
    port, certificate = server
    assert connect(f"rediss://127.0.0.1:{port}/0?ssl_ca_certs={certificate}")
    with pytest.raises(OperationalError, match="mismatch"):
        connect(f"rediss://localhost:{port}/0?ssl_ca_certs={certificate}")
