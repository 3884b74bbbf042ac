"""Django's settings. All that an operator may change comes from the environment."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import dj_database_url

from dashboard import keys
from dashboard.accounts import environment
from ulpgate import paths, variables
from ulpgate.errors import InputError
from ulpgate.messages.upload_limits import MAX_FILES
from ulpgate.service import broker

HOME = paths.writable_home()
broker.redis_url()  # A bad one is refused now, and not at the first message.
SECRET_KEY = keys.secret_key()

SITE_URL = (variables.URL.text() or "http://127.0.0.1:8000").rstrip("/")
if not SITE_URL.startswith(("http://", "https://")):
    raise InputError(f"ULPGATE_URL is {SITE_URL!r}; it must start with http:// or https://")
LEASE_SECONDS = variables.LEASE_SECONDS.positive()
UPLOADS_PER_MINUTE = variables.UPLOADS_PER_MINUTE.positive()
METRICS_TOKEN = variables.METRICS_TOKEN.text()
KEEP_DAYS = {
    "pull_artifacts": variables.KEEP_PULL_ARTIFACTS_DAYS.positive(),
    "pull_results": variables.KEEP_PULL_RESULTS_DAYS.positive(),
    "branch_artifacts": variables.KEEP_ARTIFACTS_DAYS.positive(),
}

ALLOWED_HOSTS = [urlsplit(SITE_URL).hostname, "localhost", "127.0.0.1", "[::1]"]
ALLOWED_HOSTS += variables.OTHER_HOSTS.words()
CSRF_TRUSTED_ORIGINS = [SITE_URL]
if SITE_URL.startswith("https://"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = urlsplit(SITE_URL).netloc
    # Health checks, and runners beside the site, do not come through the proxy.
    SECURE_REDIRECT_EXEMPT = [r"^(healthz|readyz|metrics)$", r"^api/v1/(jobs|runners)/"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

try:
    _database = dj_database_url.parse(
        variables.DATABASE_URL.text() or "sqlite://:memory:",
        conn_max_age=600,
        conn_health_checks=True,
    )
except ValueError:  # Its message may repeat the password.
    _database = {}
_is_named = _database.get("NAME") or "service" in _database.get("OPTIONS", {})
if not (_is_named and _database["ENGINE"].endswith((".postgresql", ".sqlite3"))):
    raise InputError(
        "DATABASE_URL must be like postgres://user:password@host/name, "
        "with the password URL-encoded"
    )
DATABASES: dict[str, Any] = {"default": _database}
if not variables.DATABASE_URL.text():
    DATABASES["default"]["NAME"] = HOME / "ulpgate.sqlite3"
if "sqlite" in DATABASES["default"]["ENGINE"]:
    # A transaction that starts as a reader cannot wait its turn to write: it fails at once.
    DATABASES["default"]["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 60,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
    }
else:
    DATABASES["default"].setdefault("OPTIONS", {}).setdefault("connect_timeout", 5)
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"

INSTALLED_APPS = [
    "dashboard.projects",
    "dashboard.results",
    "dashboard.jobs",
    "dashboard.gate",
    "dashboard.trends",
    "dashboard.forges",
    "dashboard.notifications",
    "dashboard.accounts",
    "dashboard.web",
    "allauth",
    "allauth.account",
    "allauth.socialaccount",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "ninja",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "dashboard.api.health.DatabaseAway",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "dashboard.web.middleware.content_security_policy",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "dashboard.accounts.interrupted.middleware",
    "allauth.account.middleware.AccountMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
ROOT_URLCONF = "dashboard.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["dashboard.web.tags", "django.templatetags.static"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]
TIME_ZONE = "UTC"
USE_I18N = False

LOGIN_URL = "/accounts/login/"
LOGIN_REDIRECT_URL = "/"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
_VALIDATORS = "django.contrib.auth.password_validation"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"{_VALIDATORS}.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": f"{_VALIDATORS}.CommonPasswordValidator"},
]
ACCOUNT_ADAPTER = "dashboard.accounts.adapters.LocalAccounts"
ACCOUNT_SIGNUP_FIELDS = ["username*", "password1*"]
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_PRESERVE_USERNAME_CASING = False
ACCOUNT_SESSION_REMEMBER = True
ALLAUTH_TRUSTED_PROXY_COUNT = environment.proxy_count(SITE_URL)
SOCIALACCOUNT_ADAPTER = "dashboard.accounts.adapters.ForgeAccounts"
SOCIALACCOUNT_PROVIDERS = environment.providers()
INSTALLED_APPS += [f"allauth.socialaccount.providers.{name}" for name in SOCIALACCOUNT_PROVIDERS]
# Attempts to sign in are counted here, where all of the site's processes see them.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "accounts_cache",
        "OPTIONS": {"MAX_ENTRIES": 20_000},
    }
}

# Static files are served from the installed packages, so there is no collectstatic step.
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True
WHITENOISE_AUTOREFRESH = True  # Otherwise every new handler walks all the static folders.
if (_plotly := find_spec("plotly")) and _plotly.origin:
    STATICFILES_DIRS = [("plotly", Path(_plotly.origin).parent / "package_data")]
MEDIA_ROOT = HOME / "artifacts"
STORAGES: dict[str, Any] = {
    "default": {"BACKEND": "dashboard.results.storage.DurableFolder"},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
if _bucket := variables.S3_BUCKET.text():
    if not find_spec("storages"):
        raise InputError("ULPGATE_S3_BUCKET needs ulpgate's `s3` extra; install ulpgate[s3]")
    # By default S3 would label our files gzip-encoded, and a proxy might unpack them.
    _options = {"bucket_name": _bucket, "object_parameters": {"ContentEncoding": "identity"}}
    STORAGES["default"] = {"BACKEND": "storages.backends.s3.S3Storage", "OPTIONS": _options}

try:
    _smtp = urlsplit(variables.SMTP_URL.text())
    EMAIL_HOST, EMAIL_USE_SSL = _smtp.hostname or "", _smtp.scheme == "smtps"
    EMAIL_PORT = _smtp.port or (465 if EMAIL_USE_SSL else 587)
    if _smtp.geturl() and not (EMAIL_HOST and _smtp.scheme in ("smtp", "smtps")):
        raise ValueError
except ValueError:  # Its message may repeat the password.
    raise InputError("ULPGATE_SMTP_URL must be like smtp://user:password@host:587") from None
EMAIL_HOST_USER, EMAIL_HOST_PASSWORD = unquote(_smtp.username or ""), unquote(_smtp.password or "")
EMAIL_USE_TLS = bool(EMAIL_HOST_USER) and not EMAIL_USE_SSL  # No password is sent in the clear.
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = variables.MAIL_FROM.text() or f"ulpgate@{urlsplit(SITE_URL).hostname}"

DATA_UPLOAD_MAX_MEMORY_SIZE = FILE_UPLOAD_MAX_MEMORY_SIZE = 128 * 2**20
DATA_UPLOAD_MAX_NUMBER_FILES = MAX_FILES
LOGGING_CONFIG = None
