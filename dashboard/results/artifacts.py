"""Logs and bundles: compressed, and stored once by content through Django's storage API."""

import gzip
import hashlib
import logging

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection, transaction
from django.db.models import QuerySet

from dashboard.results.models import Artifact
from ulpgate.errors import UlpgateError

log = logging.getLogger(__name__)

# A reader-writer lock: `put` shares it and `remove` takes it exclusively, so that a file is not
# deleted just as it is reused. SQLite needs none, having one writer at a time.
_FILES_LOCK = int.from_bytes(b"ulpgate")


class StorageError(UlpgateError):
    """The disk is full, a file is lost, or the bucket is unreachable. A retry may succeed."""


def put(content: bytes) -> str:
    """Store a file and return its digest. Call it in the transaction that saves the digest."""
    _lock("pg_advisory_xact_lock_shared")
    return write(content)


def write(content: bytes) -> str:
    """Do the slow part of `put` ahead of it, under no lock. Until `put`, `remove` may undo it."""
    digest = hashlib.sha256(content).hexdigest()
    try:
        if not default_storage.exists(_name(digest)):
            default_storage.save(_name(digest), ContentFile(gzip.compress(content, 6, mtime=0)))
    except Exception as error:  # Each storage has errors of its own.
        log.error("could not store an artifact: %s", error)
        why = _why(error)
        raise StorageError(f"a log or bundle could not be stored ({why}); try again") from error
    return digest


@transaction.atomic(savepoint=False)
def attach(run_id: int, case_id: int, kind: Artifact.Kind, content: bytes) -> None:
    stored = {"digest": put(content), "size": len(content)}
    Artifact.objects.update_or_create(run_id=run_id, case_id=case_id, kind=kind, defaults=stored)


def read(artifact: Artifact) -> bytes:
    try:
        with default_storage.open(_name(artifact.digest)) as file:
            return gzip.decompress(file.read())
    except Exception as error:
        log.error("could not read an artifact: %s", error)
        raise StorageError(f"a log or bundle could not be read ({_why(error)})") from error


@transaction.atomic
def remove(batch: QuerySet[Artifact]) -> int:
    """Delete these, and files that no other artifact uses. Returns 0 while a writer is busy."""
    digests = dict(batch.values_list("pk", "digest"))
    if not digests or not _lock("pg_try_advisory_xact_lock"):
        return 0
    Artifact.objects.filter(pk__in=digests).delete()
    shared = Artifact.objects.filter(digest__in=digests.values()).values_list("digest", flat=True)
    for digest in set(digests.values()).difference(shared.distinct()):
        default_storage.delete(_name(digest))
    return len(digests)


def _lock(function: str) -> bool:
    if connection.vendor != "postgresql":
        return True
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {function}(%s)", [_FILES_LOCK])
        return cursor.fetchone()[0] is not False


def _why(error: Exception) -> str:
    return getattr(error, "strerror", None) or type(error).__name__


def _name(digest: str) -> str:
    return f"{digest[:2]}/{digest}.gz"
