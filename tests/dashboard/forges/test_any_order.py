"""Whatever the order and repetition of webhooks, results and outages, the forge ends up right."""

from django.db import transaction
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from dashboard.forges import exchange
from tests.dashboard.forges.stand_ins import on
from tests.support.in_process import settle
from tests.support.payloads import junit, sha

HEADS = [sha(name) for name in "abc"]
PARTS = (1, 2)

changes = st.lists(
    st.tuples(
        st.sampled_from([*({"head": head} for head in HEADS), {"status": "closed"}]),
        st.sampled_from([0, 1]),  # The seconds since the last.
    ),
    max_size=4,
)


@on("app", "gitlab")
@settings(max_examples=6, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
@given(changes=changes, bad=st.sets(st.sampled_from(HEADS)), data=st.data())
def test_the_forge_ends_with_the_present_heads_verdict(team, changes, bad, data):
    forge, arrived = team.forge, set()
    forge.reset()
    hooks = [team.change(head=HEADS[0])]
    for state, seconds in [*changes, ({}, 0)]:
        hooks.append(team.change(seconds=seconds, **{"status": "open"} | state))
    head = forge.pulls[1].head

    def upload(commit, part):
        cases = {"a": None} if part == 1 else {"b": "wrong" if commit in bad else None}
        team.gate.send(junit(**cases), commit, pr=1, base=sha("base"), part=f"{part}/2")
        arrived.add((commit, part))

    def weather(outage, loses_answers):
        forge.outage, forge.loses_answers = outage, loses_answers

    news = [(team.post, hook) for hook in hooks]
    news += [(upload, commit, part) for commit in HEADS for part in PARTS]
    mishaps = [(weather, (500, {}, {}), False), (weather, None, True), (weather, None, False)]
    steps = [(settle,), (exchange.take_turns,), (team.wait,)]
    more = data.draw(st.lists(st.sampled_from(news + mishaps), max_size=5))

    with transaction.atomic():
        for action, *arguments in data.draw(st.permutations(news + more + steps * 2)):
            action(*arguments)
            for commit in {commit for commit, state in forge.history if state == "success"}:
                assert commit not in bad
                assert all((commit, part) in arrived for part in PARTS)
        weather(None, False)
        for _ in range(3):
            team.wait()

        state = "blocked" if head in bad else "passed"
        verdict = team.gate.verdict()
        assert (verdict["head"], verdict["state"]) == (head, state)
        assert team.shows(head, state)
        assert forge.may_merge() == (state == "passed")
        assert state.capitalize() in team.comment()
        assert head[:7] in team.comment()
        transaction.set_rollback(True)
