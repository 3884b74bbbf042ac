"""Measures a JUnit file of 100,000 cases from upload to verdict, on base and then on head."""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.read_junit import CASES, case
from benchmarks.rig import cpu_seconds, deployed, family, high_water_mark, until_judged, upload
from tests.support.payloads import sha


def judged(site, body, commit, what, **query):
    started = time.perf_counter()
    upload(site, body, commit, "unit", **query)
    return until_judged(site, what), time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--embedded", action="store_true", help="SQLite and the file broker")
    body = f"<testsuite>{''.join(map(case, range(CASES)))}</testsuite>".encode()
    with deployed(parser.parse_args().embedded) as site, ThreadPoolExecutor() as pool:
        site.add_project()
        server, together = site.serve(), 0
        for side, what, query in (
            ("base", f"commits/{sha('base')}", {"branch": "main"}),
            ("head", "pulls/1", {"pr": 1, "base": sha("base")}),
        ):
            before = cpu_seconds(server)
            work = pool.submit(judged, site, body, sha(side), what, **query)
            while not work.done():
                together = max(together, sum(p.memory_full_info().pss for p in family(server)))
                time.sleep(0.2)
            verdict, seconds = work.result()
            print(
                f"{side}: {verdict['state']} with {len(verdict['findings']):,} findings after "
                f"{seconds:.1f} s, and {cpu_seconds(server) - before:.1f} s of ulpgate's CPU"
            )
        peaks = ", ".join(f"{high_water_mark(each) / 1e6:.0f}" for each in family(server))
        print(f"peak memory: {peaks} MB by process; {together / 1e6:.0f} MB for all at one time")


if __name__ == "__main__":
    main()
