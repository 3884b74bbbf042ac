"""What the site answers a client."""

STORED = (201, {"format": "junit", "results": 1, "notes": [], "url": "u"})


def verdict(state, head, **more):
    return 200, {"state": state, "reason": "why", "head": head, "rerun": [], "findings": [], **more}
