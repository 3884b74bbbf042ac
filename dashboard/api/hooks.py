"""Where the forges send their webhooks."""

from django.http import HttpRequest, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from dashboard.forges.clients.registry import FORGES
from dashboard.forges.inbox import webhooks
from ulpgate.errors import InputError

MAX_BYTES = 25 * 2**20
"""GitHub sends nothing larger."""


@csrf_exempt
@require_POST
def receive(request: HttpRequest, forge: str) -> JsonResponse:
    if forge not in FORGES:
        return _answer(404, f"the forges are {', '.join(FORGES)}")
    body = request.read(MAX_BYTES + 1)
    if len(body) > MAX_BYTES:
        return _answer(413, f"a webhook may be {MAX_BYTES // 2**20} MiB at most")
    if not (signed := webhooks.signers(FORGES[forge], request.headers, body)):
        return _answer(401, "no project's secret signed this")
    try:
        return _answer(202, webhooks.receive(FORGES[forge], request.headers, body, signed))
    except InputError as error:
        return _answer(400, str(error))


def _answer(status: int, detail: str) -> JsonResponse:
    return JsonResponse({"detail": detail}, status=status)
