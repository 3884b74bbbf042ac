"""The few of allauth's pages that are served. Those for signing up and for e-mail are not."""

from allauth.account import views as local
from allauth.socialaccount import views as forge
from django.conf import settings
from django.urls import include, path
from django.views.generic import RedirectView

from dashboard.accounts import interrupted

_to_index = RedirectView.as_view(pattern_name="index")
_to_account = RedirectView.as_view(pattern_name="socialaccount_connections")

urlpatterns = [
    path("", forge.connections, name="socialaccount_connections"),
    path("login/", local.login, name="account_login"),
    path("logout/", local.logout, name="account_logout"),
    path("resume/", interrupted.resume, name="resume"),
    path("inactive/", forge.login_error, name="account_inactive"),
    path("cancelled/", _to_index, name="socialaccount_login_cancelled"),
    path("password/", local.password_change, name="account_change_password"),
    # With a password, a forge's user would still get in after the forge had shut them out.
    path("password/set/", _to_account, name="account_set_password"),
    *(
        path("", include(f"allauth.socialaccount.providers.{name}.urls"))
        for name in settings.SOCIALACCOUNT_PROVIDERS
    ),
]
