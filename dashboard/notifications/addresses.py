"""Keeps a project's admin from having the site call machines on its own network."""

import re
import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx

from ulpgate.errors import InputError

_NAT64 = ip_network("64:ff9b::/96")


class PrivateAddressError(InputError):
    pass


def parse(address: str) -> httpx.URL:
    try:
        url = httpx.URL(address)
        has_host = re.fullmatch(rb"[\w.:-]+", url.raw_host) and (url.port or 0) < 2**16
        if url.scheme in ("http", "https") and has_host:
            return url
    except (httpx.InvalidURL, UnicodeError):
        pass
    raise InputError("the address must be an https:// or http:// URL")


def resolve(url: httpx.URL, may_be_private: bool) -> list[str]:
    """The host's IP addresses. Connect to these, since a second look-up could give others."""
    try:
        found = socket.getaddrinfo(url.raw_host.decode(), None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise InputError(f"the host {url.host} cannot be found") from None
    numbers = list(dict.fromkeys(str(place[0]) for *_, place in found))
    if not (may_be_private or all(is_public(ip_address(each)) for each in numbers)):
        raise PrivateAddressError(f"{url.host} is a private address, which a site admin must allow")
    return numbers


def is_public(number: IPv4Address | IPv6Address) -> bool:
    if isinstance(number, IPv6Address):  # It may only wrap an IPv4 address.
        translated = IPv4Address(number.packed[-4:]) if number in _NAT64 else None
        number = number.ipv4_mapped or number.sixtofour or translated or number
    return number.is_global and not (number.is_multicast or number.is_reserved)
