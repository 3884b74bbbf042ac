"""Tells a template whether the site is still waiting for its first account."""

from django import template
from django.contrib.auth.models import User

register = template.Library()


@register.simple_tag
def has_accounts() -> bool:
    return User.objects.exists()
