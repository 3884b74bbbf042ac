"""Rate-limits uploads, for each token."""

import time

from django.conf import settings
from django.core.cache.backends.locmem import LocMemCache
from django.http import HttpRequest
from ninja.throttling import BaseThrottle

# Each of the site's processes counts for itself, which costs an upload no query.
_counts = LocMemCache("uploads", {"TIMEOUT": 120, "OPTIONS": {"MAX_ENTRIES": 10_000}})


class UploadsPerMinute(BaseThrottle):
    def allow_request(self, request: HttpRequest) -> bool:
        key = f"{request.auth.digest}:{time.time() // 60}"  # type: ignore[attr-defined]
        _counts.add(key, 0)
        return bool(_counts.incr(key) <= settings.UPLOADS_PER_MINUTE)

    def wait(self) -> float:
        return 60 - int(time.time()) % 60
