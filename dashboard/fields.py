"""Model fields that hold ulpgate's own types, alike on SQLite and PostgreSQL."""

import base64
import hashlib
from functools import cache
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import models
from django.utils.encoding import force_bytes
from pydantic import BaseModel

M = TypeVar("M", bound=BaseModel | None)

if TYPE_CHECKING:

    class _Typed(models.Field[M, M], Generic[M]): ...

    _Text = models.TextField[str, str]
else:

    class _Typed(models.TextField, Generic[M]): ...

    _Text = models.TextField


class MessageField(_Typed[M]):
    """A pydantic model as JSON text. PostgreSQL's own JSON type would refuse a NUL."""

    def __init__(self, kind: type[BaseModel] | None = None, **options: Any) -> None:
        """Migrations give no kind, and so see the text as it is stored."""
        self.kind = kind
        super().__init__(**options)

    def from_db_value(self, value: str | None, *_: object) -> BaseModel | str | None:
        return self.kind.model_validate_json(value) if value and self.kind else value

    def to_python(self, value: Any) -> Any:
        return self.from_db_value(value) if isinstance(value, str) else value

    def get_prep_value(self, value: BaseModel | str | None) -> str | None:
        return value.model_dump_json() if isinstance(value, BaseModel) else value

    def value_to_string(self, obj: models.Model) -> Any:
        return self.get_prep_value(self.value_from_object(obj))


class EncryptedField(_Text):
    """Text encrypted with the site's secret key (Fernet). It cannot be searched."""

    def from_db_value(self, value: str, *_: object) -> str:
        try:
            return _cipher().decrypt(value).decode() if value else ""
        except InvalidToken:
            problem = "the secret key is not the one that this database's secrets were stored with"
            raise ImproperlyConfigured(problem) from None

    def get_prep_value(self, value: str) -> str:
        return _cipher().encrypt(value.encode()).decode() if value else ""


@cache
def _cipher() -> MultiFernet:
    keys = (settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS)
    derived = (hashlib.sha256(b"ulpgate secrets " + force_bytes(key)).digest() for key in keys)
    return MultiFernet([Fernet(base64.urlsafe_b64encode(key)) for key in derived])
