"""A pull request through real processes: webhook, broker, runner, ONNX Runtime, verdict."""

import signal

import psutil

from tests.support.payloads import pull_request
from tests.support.services import wait_for

CONFIG = """
[targets.cpu]
runtime = "adapter:load"
[suites.verify]
dtypes = ["f32"]
patterns = ["gemm_sum", "gemm_max", "gemm_mean", "conv_sum"]
timeout = 15
"""
ADAPTER = """
import ctypes, time
import onnx, onnxruntime

def load(path, options):
    operators = {node.op_type for node in onnx.load(path).graph.node}
    session = onnxruntime.InferenceSession(path)
    scale = 1
    # faults
    return lambda inputs: [scale * output for output in session.run(None, inputs)]
"""
FAULTS = """
    if "ReduceMax" in operators:
        ctypes.string_at(0)
    if "ReduceMean" in operators:
        time.sleep(1000)
    if "Conv" in operators:
        scale = 1.1
"""


def test_each_fault_costs_one_case_and_a_fix_lets_the_change_through(deployment, repo):
    repo.commit({"ulpgate.toml": CONFIG, "adapter.py": ADAPTER})
    deployment.add_project("runtime", "--repo", str(repo.path))
    server = deployment.serve("--worker")

    faulty = repo.commit({"adapter.py": ADAPTER.replace("# faults", FAULTS)}, "change")
    deployment.hook(pull_request(1, faulty))
    wait_for(lambda: len(deployment.verdict()["findings"]) == 3, 300)
    verdict = deployment.decided()
    summaries = {each["case"]: each["summary"] for each in verdict["findings"] if each["blocking"]}
    assert (verdict["state"], verdict["head"]) == ("blocked", faulty)
    assert "Segmentation fault" in summaries["verify/gemm_max_f32"]
    assert "time" in summaries["verify/gemm_mean_f32"]
    assert "times its limit" in summaries["verify/conv_sum_f32"]
    # The job may still be finishing, and the page reads `pending` until that is judged.
    reason = "This change breaks 3 verify cases."
    wait_for(lambda: reason in deployment.http.get("/runtime/pull/1").text)

    fixed = repo.commit({"adapter.py": ADAPTER + "# mended"}, "change")
    deployment.hook(pull_request(1, fixed, action="synchronize"))
    verdict = deployment.decided()
    assert (verdict["state"], verdict["head"], verdict["findings"]) == ("passed", fixed, [])

    deployment.hook(pull_request(3, repo.commit({"a": ""}, "other", start=faulty)))
    family = psutil.Process(server.pid).children(recursive=True)
    server.send_signal(signal.SIGINT)
    server.wait(60)
    assert psutil.wait_procs(family, timeout=10)[1] == []
