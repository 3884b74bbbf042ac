"""The sample repository hides its faults where only bisection can find them."""

from dashboard.demo import sample, trends
from ulpgate.planning.git import Repository


def test_the_slowdown_and_the_failure_lie_between_measured_commits(tmp_path):
    made, repository = sample.make(tmp_path / "sample", small=True), Repository(tmp_path / "sample")
    line = [entry.sha for entry in repository.first_parents("main", 100)]
    for added in ("again = self.session.run", '"softmax_shift",'):
        culprit = repository.git("log", "--format=%H", "-S", added, "main", "--", "trimmer")
        assert culprit not in made.pushes
        assert line.index(made.pushes[-1]) < line.index(culprit) < line.index(made.pushes[0])
    compile(repository.read("main", "trimmer/runtime.py"), "runtime.py", "exec")


def test_the_cheap_suites_are_backfilled_once_on_thirty_commits_or_more(tmp_path, new_gate):
    made = sample.make(tmp_path / "sample", small=True)
    project = new_gate(repo=Repository(tmp_path / "sample")).project
    for _ in range(2):
        trends.backfill(project, made)
    cheap = project.trials.filter(only_suites=sorted(made.cheap_suites))
    assert (cheap.count() >= 30, project.audit.count()) == (True, 1)
