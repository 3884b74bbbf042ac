"""A real Gitea on loopback, with SQLite."""

import os
import pwd
import shutil
import subprocess
import tempfile
from pathlib import Path

import httpx

from tests.support.services import free_port, is_listening, unprivileged, wait_for

PASSWORD = "only for this test"
SETTINGS = """
RUN_USER = {user}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[webhook]
ALLOWED_HOST_LIST = loopback
DELIVER_TIMEOUT = 60
[log]
LEVEL = Error
"""


class Gitea:
    def __init__(self):
        # pytest's own folders are closed to the user that Gitea must run as under root.
        self.folder = Path(tempfile.mkdtemp(prefix="ulpgate-gitea-"))
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        home = str(self.folder)
        env = {"PATH": os.environ["PATH"], "HOME": home, "GITEA_WORK_DIR": home}
        self.options = unprivileged(self.folder) | {"env": env}
        user = self.options.get("user") or pwd.getpwuid(os.geteuid()).pw_name
        settings = self.folder / "app.ini"
        settings.write_text(SETTINGS.format(user=user, port=self.port))
        shutil.chown(settings, user)
        self.command = [shutil.which("gitea"), "--config", settings]

        self.run("migrate")
        account = ["--username=owner", f"--password={PASSWORD}", "--email=owner@example.com"]
        self.run("admin", "user", "create", "--admin", "--must-change-password=false", *account)
        self.start()

    def run(self, *words):
        done = subprocess.run([*self.command, *words], capture_output=True, **self.options)
        assert done.returncode == 0, done.stdout + done.stderr

    def start(self):
        self.process = subprocess.Popen([*self.command, "web"], **self.options)
        wait_for(lambda: is_listening(self.port) or self.process.poll() is not None)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def token(self, login, *scopes):
        """Makes the account too, unless it is the owner's."""
        api = {"base_url": f"{self.url}/api/v1", "trust_env": False, "timeout": 60}
        with httpx.Client(auth=("owner", PASSWORD), **api) as client:
            if login != "owner":
                account = {"username": login, "email": f"{login}@example.com", "password": PASSWORD}
                account["must_change_password"] = False
                client.post("/admin/users", json=account).raise_for_status()
            wanted = {"name": "test", "scopes": scopes or ["all"]}
            answer = client.post(f"/users/{login}/tokens", json=wanted, auth=(login, PASSWORD))
            return answer.raise_for_status().json()["sha1"]
