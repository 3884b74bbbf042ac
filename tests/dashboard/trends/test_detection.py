"""Steps, creep and new failures on main are found once, and stay as people left them."""

from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from dashboard.projects import history
from dashboard.projects.models import Commit, Role
from dashboard.trends import blame, recording, scanning, window
from dashboard.trends.models import Scan, Shift
from tests.support.in_process import failed, passed
from tests.support.payloads import junit, sha
from ulpgate.messages.results import BUILD


def found(project):
    scanning.catch_up()
    believed = Shift.objects.filter(project=project).believed().order_by("first_bad__position")
    return [(each.kind, each.first_bad.position) for each in believed]


def outcomes(main, letters, start=1, **where):
    for position, letter in enumerate(letters, start):
        results = {"p": [passed("t")], "F": [failed("t")], "-": []}[letter]
        main.store(position, [passed("other"), *results], suite="unit", **where)


def member(project, role):
    client, user = Client(), User.objects.create(username=role.label.lower())
    project.members.create(user=user, role=role)
    client.force_login(user)
    return client


def acknowledge(client, shift, **more):
    form = {"commit": shift.first_bad_id, "newest": shift.pk} | more
    return client.post("/runtime/changes/acknowledge", form)


def test_a_step_is_found_at_its_commit_and_only_once(main):
    main.times(main.noisy(1, 15) + main.noisy(1.2, 5, seed=1))
    assert found(main.project) == [("step", 16)]
    first = Shift.objects.get()
    main.times(main.noisy(1.2, 10, seed=2), start=21)
    assert found(main.project) == [("step", 16)]
    assert Shift.objects.get().pk == first.pk
    assert first.fraction == pytest.approx(0.2, abs=0.02)
    assert first.search == Shift.Search.NONE


def test_noise_and_spikes_are_no_change_and_a_gain_is_not_open(main):
    values = main.noisy(1, 30)
    values[12] = values[-1] = 2
    main.times(values)
    assert found(main.project) == []
    main.times(main.noisy(0.5, 10), start=31)
    assert found(main.project) == [("step", 31)]
    assert Shift.objects.open().count() == 0
    assert "speed/m" not in main.get("changes").text
    assert "faster" in main.get("changes", show="all").text


def test_a_late_result_narrows_a_step(main):
    main.times(main.noisy(1, 10))
    main.times(main.noisy(2, 10), start=15)
    assert found(main.project) == [("step", 15)]
    assert "Came somewhere between" in main.get("changes").text
    main.times(main.noisy(2, 4), start=11)
    assert found(main.project) == [("step", 11)]


def test_other_hardware_is_no_step(main):
    main.times(main.noisy(1, 10), cpu="old chip")
    main.times(main.noisy(2, 10), start=11, cpu="new chip")
    assert found(main.project) == []


def test_creep_is_one_change_however_long_it_goes_on(main):
    values = [value * 1.002**i for i, value in enumerate(main.noisy(1, 70))]
    main.times(values[:60])
    assert found(main.project) == [("creep", 60)]
    main.times(values[60:], start=61)
    assert found(main.project) == [("creep", 70)]
    assert "Slow creep" in main.get("changes").text


@pytest.mark.parametrize(
    ("letters", "begun", "standing"),
    [
        ("ppFF", [3], 3),
        ("pp-F", [4], 4),
        ("--FF", [3], 3),
        ("FFFF", [], 1),
        ("pFFp", [2], None),
        ("pFpFpFpF", [], 8),
        ("pFpFpFFF", [6], 6),
    ],
)
def test_when_a_failure_is_new(main, letters, begun, standing):
    outcomes(main, letters)
    assert found(main.project) == [("failure", position) for position in begun]
    since = blame.of_failure(main.commit(len(letters)), "unit/t", "cpu")
    assert (since and since.first_bad.position) == standing
    assert Shift.objects.open().count() == (standing in begun)


def test_a_mended_failure_closes_itself_also_when_it_began_long_ago(main, monkeypatch):
    monkeypatch.setattr(window, "WINDOW", 18)
    outcomes(main, "pF")
    assert found(main.project) == [("failure", 2)]
    outcomes(main, "F" * 20, start=3)
    scanning.catch_up()
    assert Shift.objects.open().count() == 1
    outcomes(main, "p", start=23)
    assert found(main.project) == [("failure", 2)]
    assert (Shift.objects.open().count(), Shift.objects.get().fixed_in.position) == (0, 23)


def test_a_pull_requests_upload_changes_nothing_on_main(main):
    for name in "ab":
        main.gate.upload(junit(t=None), sha(name), branch="main")
    main.gate.upload(junit(t="wrong"), sha("b"), pr=1, base=sha("a"))
    assert found(main.project) == []
    assert blame.of_failure(Commit.objects.get(sha=sha("b")), "unit/t", "default") is None


def test_a_rewritten_commit_takes_its_change_along(main):
    outcomes(main, "ppF")
    assert found(main.project) == [("failure", 3)]
    Commit.objects.filter(position=3).update(parent=main.commit(2))
    history.drop_replaced(Commit(project=main.project, parent=main.commit(2)), "main")
    assert found(main.project) == []
    assert not Shift.objects.exists()


def test_a_maintainer_acknowledges_and_it_stays_so(main):
    main.times(main.noisy(1, 10) + main.noisy(2, 5))
    scanning.catch_up()
    shift, maintainer = Shift.objects.get(), member(main.project, Role.MAINTAINER)
    for client in (Client(), member(main.project, Role.VIEWER), main.gate.client):
        assert acknowledge(client, shift).status_code == 403
        assert "Acknowledge<" not in client.get("/runtime/changes").text
    assert "Acknowledge<" in maintainer.get("/runtime/changes").text
    acknowledge(maintainer, shift, newest=shift.pk - 1)
    assert Shift.objects.open().count() == 1

    acknowledge(maintainer, shift), acknowledge(maintainer, shift)
    main.times(main.noisy(2, 5), start=16)
    assert found(main.project) == [("step", 11)]
    assert Shift.objects.open().count() == 0
    entry = main.project.audit.get()
    assert entry.actor == "maintainer"
    assert entry.action == f"acknowledged the change in speed/m at {sha(11)[:7]}"
    assert "Acknowledged by maintainer" in main.get("changes", show="acknowledged").text


def test_many_changes_are_one_group_in_few_queries(main, django_assert_max_num_queries):
    for position, result in enumerate((passed, failed), 1):
        main.store(position, [result(f"t{i}") for i in range(120)], suite="unit")
    scanning.catch_up()
    with django_assert_max_num_queries(12):
        (group,) = main.get("changes").context["groups"]
    assert (group.total, len(group.shifts)) == (120, 8)
    (rest,) = main.get("changes", commit=sha(2), page=2).context["groups"]
    assert len(rest.shifts) == 20


def test_only_what_has_new_results_is_read(main, monkeypatch, django_assert_num_queries):
    main.times([1, 1])
    outcomes(main, "pp")
    scanning.catch_up()
    with django_assert_num_queries(1):
        scanning.catch_up()
    read = []
    monkeypatch.setattr(recording, "record", lambda each: read.append(each.key.suite))
    outcomes(main, "p", start=3)
    scanning.catch_up()
    assert read == ["unit"]


def test_a_scan_waits_for_quiet_but_not_for_ever_and_then_rests(main, monkeypatch):
    monkeypatch.setattr(scanning, "QUIET", timedelta(hours=1))
    monkeypatch.setattr(scanning, "REST", 10**6)
    long_ago = timezone.now() - scanning.LONGEST_WAIT
    outcomes(main, "pF")
    assert found(main.project) == []
    Scan.objects.update(behind_since=long_ago)
    assert found(main.project) == [("failure", 2)]

    outcomes(main, "pF", start=3)
    Scan.objects.update(behind_since=long_ago)
    assert found(main.project) == [("failure", 2)]


def test_what_is_over_closes_itself(main):
    main.times(main.noisy(1, 10) + main.noisy(2, 5))
    outcomes(main, "pF")
    scanning.catch_up()
    assert Shift.objects.open().count() == 2
    main.store(3, [failed(BUILD)], suite="unit")
    main.times(main.noisy(1, 1), start=16)
    scanning.catch_up()
    assert Shift.objects.open().filter(case__name__in=["m", "t"]).count() == 2

    main.store(4, [passed("renamed")], suite="unit")
    main.times(main.noisy(1, 2), start=17)
    scanning.catch_up()
    ended = Shift.objects.filter(is_loss=True).values_list("case__name", "fixed_in__position")
    assert dict(ended) == {"m": 16, "t": 4, BUILD: 4}


def test_an_acknowledgement_leads_to_all_that_is_open_and_can_be_undone(main):
    main.times(main.noisy(1, 10) + main.noisy(2, 5))
    outcomes(main, "pF")
    scanning.catch_up()
    shift, client = Shift.objects.get(kind="failure"), member(main.project, Role.MAINTAINER)
    form = {"commit": shift.first_bad_id, "newest": shift.pk}
    page = client.post(f"/runtime/changes/acknowledge?commit={sha(2)}", form, follow=True).text
    assert "speed/m" in page and "unit/t" not in page
    assert "unit/t" in client.post("/runtime/changes/reopen", form, follow=True).text
    assert main.project.audit.last().action.startswith("reopened the change in unit/t")
