import pytest
from django.apps import apps

from dashboard.controls import projects
from dashboard.projects import mirror
from dashboard.projects.models import AuditEntry
from tests.support.in_process import failed, passed
from tests.support.payloads import junit
from tests.support.scenes import HEAD, PULL, on_main, propose
from ulpgate.errors import InputError


def test_a_renamed_project_keeps_its_results_and_tokens(gate, new_gate):
    new_gate("taken")
    on_main(gate, junit(a=None))
    for slug, message in {"taken": "already a", "api": "own addresses", "A b": "not a"}.items():
        with pytest.raises(InputError, match=message):
            projects.rename(gate.project, slug, "ada")
    projects.rename(gate.project, "engine", "ada")
    assert gate.send(junit(a=None), HEAD, **PULL).status_code == 404
    gate.api = "/api/v1/projects/engine"
    gate.upload(junit(a="wrong"), HEAD, **PULL)
    assert gate.verdict()["url"].endswith("/engine/pull/1")
    assert gate.project.audit.get().action == "renamed the project from runtime to engine"


def test_deleting_leaves_only_its_record_and_other_projects(new_gate, repo, runner, settings):
    def rows():
        ours = (each for each in apps.get_models() if each.__module__.startswith("dashboard."))
        ours = (each for each in ours if each.__name__ not in ("Machine", "Presence"))
        counts = {each.__name__: each.objects.count() for each in ours}
        return counts | {"files": len(list(settings.MEDIA_ROOT.rglob("*.gz")))}

    on_main(new_gate("other"), junit(a="shared " * 2000))
    before = rows()
    repo.commit({"ulpgate.toml": '[suites.unit]\ncommand = "true"'})
    gate = new_gate(repo=repo)
    head = propose(gate)
    runner.run([failed("a").model_copy(update={"log": "long " * 2000})], base=[passed("a")])
    gate.upload(junit(a="shared " * 2000), head, "more", pr=1)
    folder = mirror.mirror(gate.project).path
    assert rows()["files"] > before["files"] and folder.exists()

    projects.delete(gate.project, "ada")
    assert rows() == before | {"AuditEntry": 1}
    assert AuditEntry.objects.get().action == "deleted the project runtime"
    assert not folder.exists()
