"""The log viewer folds, colours and cuts, and never loses the cause."""

from hypothesis import given, settings
from hypothesis import strategies as st

from ulpgate.triage.log_view import STYLES, view


def shown(lines):
    return [(line.number, "".join(span.text for span in line.spans), line.count) for line in lines]


def test_repeats_fold_around_the_focus():
    log = "".join(f"10:00:{n:02} thread {n} at 0x{n * 11:x}\n" for n in range(64)) + "end\n"
    assert [line.count for line in view(log, None, 100)] == [64, 1]
    lines = view(log, 10, 100)
    assert [(line.number, line.count) for line in lines] == [(1, 9), (10, 1), (11, 54), (65, 1)]
    assert [line.number for line in lines if line.is_focus] == [10]


def test_a_number_that_differs_is_never_out_of_reach():
    lines = [f"tensor {n}: expected 3.000 got {917.25 if n == 2 else 3}" for n in range(40)]
    assert [text for _, text, _ in shown(view("\n".join(lines[:4]), None, 9))] == lines[:4]
    assert [line.count for line in view("\n".join(lines), None, 99)] == [40]
    assert [text for _, text, _ in shown(view("\n".join(lines), None, 99, unfold=1))] == lines


def test_a_progress_bar_shows_its_last_state():
    log = "  0%|    |\r 50%|██  |\r\n 75%|███ |\n100%|████|\n"
    assert shown(view(log, None, 9)) == [(1, "100%|████|", 3)]


def test_a_cause_that_was_overwritten_is_shown():
    assert shown(view("1%\rout of memory\r2%", 1, 9)) == [(1, "2% out of memory", 1)]


def test_colour_stays_and_other_sequences_go():
    log = "\x1b[1;31merror\x1b[m: \x1b]8;;http://x\x07<b>\x1b[2K\x00\x1b[38;2;1;31;32m!\x1b[1mB"
    assert view(log, None, 9)[0].spans == (("error", "red"), (": <b>!", ""), ("B", "bold"))


def test_a_long_log_keeps_its_ends_and_the_focus():
    lines = view("a\nb\n" * 500, 500, 10)
    assert [line.number for line in lines] == [1, 2, *range(497, 503), 999, 1000]
    assert [line.omitted_before for line in lines if line.omitted_before] == [494, 496]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text("ab1%\r\x1b[m;3\x07"), min_size=1), st.integers(1, 9), st.data())
def test_the_view_is_bounded_and_safe(rows, limit, data):
    focus = data.draw(st.integers(1, len(rows)))
    lines = view("\n".join(rows) + "\n", focus, limit)
    assert len(lines) <= limit
    assert [line.number for line in lines if line.is_focus] == [focus]
    for span in (span for line in lines for span in line.spans):
        assert span.style in STYLES
        assert span.text.isprintable()
