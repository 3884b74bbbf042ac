"""Celery settings for the two sets of queues: the runners', and the dashboard's own."""

import contextlib
import re
from typing import Any, Literal
from urllib.parse import urlsplit

from ulpgate import paths, variables
from ulpgate.errors import InputError

# Threads are enough, since all that can crash or hold a GPU runs in a subprocess.
WORKER_OPTIONS = {
    "pool": "threads",
    "quiet": True,
    "without_gossip": True,
    "without_heartbeat": True,
    "without_mingle": True,
}


def redis_url() -> str:
    """REDIS_URL, or empty for the file broker. The error omits it, as it may hold a password."""
    url = variables.REDIS_URL.text()
    with contextlib.suppress(ValueError):
        parts = urlsplit(url)
        is_tcp = url.startswith(("redis://", "rediss://")) and parts.hostname and parts.port != 0
        is_socket = url.startswith("redis+socket:///")
        if not url or is_socket or (is_tcp and re.fullmatch(r"/?[0-9]*", parts.path)):
            return url
    raise InputError(
        "REDIS_URL must be like redis://user:password@host:6379/0, with the password URL-encoded"
    )


def celery_settings(realm: Literal["runners", "dashboard"]) -> dict[str, Any]:
    """Each realm has its own Redis key prefix or folder, so access to one can be given alone."""
    options: dict[str, Any]
    if url := redis_url():
        options = {
            "global_keyprefix": f"ulpgate:{realm}:",
            "socket_connect_timeout": 1,
            "socket_timeout": 5,
            "max_retries": 0,
            "ack_emulation": False,
        }
    else:
        folder = paths.writable_home(f"broker/{realm}/messages")
        options = {
            "data_folder_in": str(folder),
            "data_folder_out": str(folder),
            "polling_interval": 0.1,
        }
    return {
        # Left alone, kombu accepts any certificate. `ssl_` keys in the address replace this.
        "broker_use_ssl": {"ssl_cert_reqs": "required"} if url.startswith("rediss:") else False,
        "broker_url": url or "filesystem://localhost",
        "broker_transport": None if url else "ulpgate.service.file_broker:Transport",
        "broker_transport_options": options,
        "broker_connection_retry_on_startup": True,
        "broker_connection_max_retries": None,
        "accept_content": ["json"],
        "task_default_queue": realm,
        "task_ignore_result": True,
        # The database owns the work, and a sweep sends again what was lost. So a message is
        # acknowledged at once and never kept, and no visibility timeout repeats a long job.
        "task_acks_late": False,
        "task_publish_retry": False,
        # A busy runner leaves messages to idle ones. The dashboard's own cost it nothing to take.
        "worker_prefetch_multiplier": 1 if realm == "runners" else 0,
        "worker_disable_prefetch": bool(url) and realm == "runners",
        "worker_enable_remote_control": False,
        "worker_hijack_root_logger": False,
        "worker_redirect_stdouts": False,
    }
