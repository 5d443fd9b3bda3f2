"""The classifier alone. Nothing here connects anywhere."""

from ipaddress import IPv6Address, ip_address, ip_network

import pytest
from hypothesis import given
from hypothesis import strategies as st

from supervisor.config.network.addresses import is_public
from supervisor.features.webtools.addresses import is_named

PRIVATE = """0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 127.0.0.1 127.255.0.9 169.254.169.254 172.16.0.1 172.31.255.255
    192.0.0.192 192.168.1.1 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 168.63.129.16 :: ::1 ::127.0.0.1 fe80::1
    fe80::1%eth0 fec0::1 fd00:ec2::254 ff02::1 2001::1 2001:db8::1 64:ff9b:1::1 ::ffff:0:10.0.0.1"""


@pytest.mark.parametrize("address", PRIVATE.split())
def test_private(address):
    assert not is_public(ip_address(address))


@pytest.mark.parametrize("address", ["1.1.1.1", "172.32.0.1", "100.128.0.1", "2606:4700::1111", "64:ff9b::1.1.1.1"])
def test_public(address):
    assert is_public(ip_address(address))


@given(st.ip_addresses(v=4))
def test_an_ipv4_address_inside_an_ipv6_one_is_judged_as_itself(address):
    six_to_four = IPv6Address(b"\x20\x02" + address.packed + bytes(10))
    for wrapped in (ip_address(f"::ffff:{address}"), ip_address(f"64:ff9b::{address}"), six_to_four):
        assert is_public(wrapped) == is_public(address)


def test_the_home_network_is_private_though_its_prefix_is_global():
    home = [ip_network("2a02:8108:1:2::/64")]
    assert not is_public(ip_address("2a02:8108:1:2::77"), home)
    assert is_public(ip_address("2a02:8108:1:3::77"), home)


def test_host_patterns():
    assert is_named("NAS.lan.", ["*.lan"])
    assert is_named("::1", ["[::1]"])
    assert not is_named("lan", ["*.lan"])
    assert not is_named("nas.lan.example", ["*.lan", "nas.lan"])
