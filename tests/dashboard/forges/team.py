"""A project connected to a stand-in forge, and the people who work on it."""

from dataclasses import replace
from datetime import timedelta

from django.test import Client
from django.utils import timezone

from dashboard.forges import connections
from tests.dashboard.forges import stand_ins
from tests.support.in_process import settle
from tests.support.payloads import junit, sha


class Team:
    """Does on the forge what people do, and has the forge tell ulpgate."""

    def __init__(self, gate, forge, clock):
        self.gate, self.forge, self.clock, self.project = gate, forge, clock, gate.project
        connections.connect(gate.project, forge.kind, forge.url, stand_ins.NAME, **forge.credential)
        forge.requests.clear()
        if not gate.repo:
            gate.upload(junit(a=None, b=None), sha("base"), branch="main")

    def change(self, number=1, seconds=1, **state):
        """Open or change a pull request. Returns the webhook, which is yet to be delivered."""
        self.clock.ahead += timedelta(seconds=seconds)
        old = self.forge.pulls.get(number)
        time = old.time if old and not seconds else timezone.now()
        new = replace(old or stand_ins.Pull("", time), time=time, **state)
        self.forge.pulls[number] = new
        before = old.head if old and old.head != new.head else None
        return self.forge.pull_hook(number, opened=old is None, before=before)

    def post(self, hook):
        headers, body = hook
        headers = headers | self.forge.proof(self.project.webhook_secret, body)
        return Client().post(f"/hooks/{self.forge.kind}", body, "application/json", headers=headers)

    def deliver(self, *hooks):
        for hook in hooks:
            response = self.post(hook)
            assert response.status_code == 202, response.content
        was_asked = self.project.deliveries.exclude(due_at=None).exists()
        settle()
        if was_asked:
            settle()  # What a command does is judged in the next round.

    def propose(self, head, number=1, **state):
        self.deliver(self.change(number, head=head, **state))
        return head

    def report(self, head, number=1, **cases):
        self.gate.upload(junit(**{"a": None, "b": None} | cases), head, pr=number, base=sha("base"))

    def say(self, author, text, number=1):
        self.deliver(self.forge.note_hook(self.forge.add_note(number, author, text)))

    def wait(self, seconds=60):
        self.clock.ahead += timedelta(seconds=seconds)
        settle()

    def shows(self, head, state):
        return self.forge.state(head) == self.forge.words[state]

    def comment(self, number=1):
        (body,) = (each for each in self.forge.ours(number) if "Full report" in each)
        return body

    def replies(self, number=1):
        return [each for each in self.forge.ours(number) if "Full report" not in each]
