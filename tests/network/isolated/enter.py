"""Runs a command as a plain user in a network that reaches nothing else: `python -m ...enter COMMAND...`.

The ranges below are all local there, so a test's own servers can stand for the internet and for a LAN.
"""

import os
import sys

RANGES = ("93.184.216.0/24", "192.168.77.0/24", "100.64.7.0/24", "169.254.7.0/24", "2606:2800:220::/64", "fd77::/64")
NAME_SERVER = "192.168.77.53"
AUTHORITIES = "/etc/ssl/certs"  # empty there, and writable
MARK = "CLAWHERD_TEST_ISOLATED"
_SET_UP = f"""
set -e
PATH=$PATH:/usr/sbin:/sbin
ip link set lo up
for range in {" ".join(RANGES)}; do ip route add local $range dev lo; done
ip address add 93.184.217.1/32 dev lo
echo 0 > /proc/sys/net/ipv4/ip_unprivileged_port_start
echo 1 > /proc/sys/net/ipv6/ip_nonlocal_bind
mount -t tmpfs none {AUTHORITIES}
echo "nameserver {NAME_SERVER}" > {AUTHORITIES}/resolver
mount --bind {AUTHORITIES}/resolver /etc/resolv.conf
exec unshare --map-user=65534 --map-group=65534 env {MARK}=1 "$@"
"""


def entering(*command):
    return ["unshare", "--map-root-user", "--net", "--mount", "sh", "-c", _SET_UP, "sh", *map(str, command)]


def require_isolation():
    with open("/proc/self/net/dev") as table:
        devices = [line.partition(":")[0].strip() for line in table if ":" in line]
    assert os.environ.get(MARK) and not any(name.startswith(("e", "w", "v")) for name in devices), "use enter.py"


if __name__ == "__main__":
    os.execvp("unshare", entering(*sys.argv[1:]))
