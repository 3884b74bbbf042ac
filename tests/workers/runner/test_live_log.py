import contextvars

import pytest

from ulpgate.service.protocol import MAX_LOG_CHUNK
from workers.host import process
from workers.runner.live_log import LiveLog


def test_a_chunk_that_was_not_answered_is_sent_again_as_it_was():
    log, sent = LiveLog(), []

    def fail(*chunk):
        sent.append(chunk)
        raise OSError

    log.write("one")
    with pytest.raises(OSError):
        log.flush(fail)
    log.write("two")
    for _ in range(3):
        log.flush(lambda *chunk: sent.append(chunk))
    assert sent == [("one", 1), ("one", 1), ("two", 2), ("", 2)]


def test_a_flood_keeps_its_end_and_says_so():
    log, sent = LiveLog(), []
    log.write("x" * 10**6 + "end")
    log.flush(lambda text, _: sent.append(text))
    assert len(sent[0]) == MAX_LOG_CHUNK
    assert sent[0].startswith("[some lines are left out]") and sent[0].endswith("end")


def test_a_commands_output_is_passed_on_while_it_runs(tmp_path):
    heard = []

    def listen(text):
        heard.append(text)
        (tmp_path / "heard").touch()

    def run():
        process.on_output.set(listen)
        with process.unlogged():
            process.run(["echo", "private"], tmp_path, process.clean_environment(), 60)
        script = "echo one; until [ -e heard ]; do sleep 0.05; done; echo two"
        return process.run(["sh", "-c", script], tmp_path, process.clean_environment(), 60)

    assert contextvars.copy_context().run(run).log == "".join(heard) == "one\ntwo\n"
