"""Takes healthy and faulty pull requests through the site and a Celery worker on a real GPU.

Usage: python -m benchmarks.gpu [PROVIDER]

The models are full size with seeded weights, so that no network is needed.
"""

import sqlite3
import sys
import tempfile
import time
from pathlib import Path

from tests.support.deployment import Deployment
from tests.support.payloads import pull_request
from tests.support.repo import Repo
from tests.support.services import wait_for
from ulpgate.messages.evidence import Evidence
from ulpgate.wording import number, quantity

CONFIG = """
[targets.gpu]
runtime = "adapter:load"
provider = "{provider}"
[suites.accuracy]
models = ["seeded_bert_base_fp16", "seeded_distilgpt2_fp16"]
[suites.verify]
paths = ["README"]
[suites.performance]
paths = ["README"]
models = ["seeded_bert_base_fp16", "seeded_distilgpt2_fp16"]
sequence = [128]
"""
ADAPTER = """
from pathlib import Path
from faulty_runtime import inject
from ulpgate_probe import ort

def load(path, options):
    folder = {{"session.model_external_initializers_file_folder_path": str(Path(path).parent)}}
    return ort.load(inject(path, "{fault}", "{where}").SerializeToString(), options | folder)
"""
FAULTS = {"epsilon": "", "no_scale": "layer.3/", "no_mask": "layer.3/", "no_bias": "layer.3/"}
RESULTS = """
SELECT name, outcome, evidence FROM results_result
JOIN results_case ON results_case.id = case_id JOIN results_run ON results_run.id = run_id
JOIN projects_commit ON projects_commit.id = commit_id WHERE sha = ? AND name LIKE 'seeded%'
"""


def propose(repo, provider):
    injector = Path(__file__).with_name("faulty_runtime.py")
    files = {"ulpgate.toml": CONFIG.format(provider=provider), injector.name: injector.read_text()}
    repo.commit(files | {"adapter.py": ADAPTER.format(fault="none", where="")})
    yield "healthy", repo.commit({"README": ""}, "healthy")
    for fault, where in FAULTS.items():
        yield fault, repo.commit({"adapter.py": ADAPTER.format(fault=fault, where=where)}, fault)


def describe(database, sha):
    for name, outcome, text in database.execute(RESULTS, [sha]):
        evidence = Evidence.model_validate_json(text or "{}")
        used = max((output.budget_used for output in evidence.outputs), default=None)
        facts = [f"budget used {number(used)}"] if used is not None else []
        for each in evidence.comparisons:
            unit = "B" if "memory" in each.metric else "s"
            facts.append(f"{each.metric} {quantity(each.head, unit)} × {each.ratio:.3f}")
        print(f"    {name}: {outcome}; {'; '.join(facts)}; {evidence.placement}")


def main(provider="webgpu"):
    with tempfile.TemporaryDirectory() as folder:
        repo, site = Repo(Path(folder, "repository")), Deployment(Path(folder, "site"))
        try:
            heads = dict(propose(repo, provider))
            site.add_project("runtime", "--repo", str(repo.path))
            site.serve()
            site.start("worker", "--queue=gpu", "--device=0")
            for pull, head in enumerate(heads.values(), 1):
                site.hook(pull_request(pull, head))
            database = sqlite3.connect(site.folder / "home/ulpgate.sqlite3", timeout=60)
            unfinished = """SELECT 1 FROM jobs_job WHERE trial_id = ? AND purpose = 'test'
                            AND finished_at IS NULL"""
            start = time.monotonic()
            for pull, (name, head) in enumerate(heads.items(), 1):
                site.decided(pull, 500)
                wait_for(lambda n=pull: not database.execute(unfinished, [n]).fetchall(), 500)
                verdict = site.decided(pull)
                print(
                    f"{time.monotonic() - start:.0f} s: {name} {verdict['state']}.",
                    verdict["reason"],
                )
                for finding in verdict["findings"]:
                    print(f"  {finding['kind']} {finding['case']}: {finding['summary']}")
                describe(database, head)
            print(*database.execute("SELECT fingerprint FROM results_machine").fetchone())
        finally:
            site.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
