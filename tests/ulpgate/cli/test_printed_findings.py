from ulpgate.cli import verdicts
from ulpgate.cli.console import MAX_ROWS


def test_a_cause_of_every_family_is_printed_once(capsys):
    def finding(case, summary):
        return {"case": f"generated/{case}", "kind": "broken", "blocking": True, "summary": summary}

    findings = [finding(f"family{n}.plain", "SyntaxError") for n in range(MAX_ROWS + 1)]
    verdicts.show({"state": "blocked", "findings": [*findings, finding("Abs.a", "wrong")]}, False)
    printed = capsys.readouterr().out
    assert (printed.count("SyntaxError"), printed.count("generated/Abs.a")) == (1, 1)
