#!/usr/bin/env bash
# Runs a command with the wall clock ahead, for it and all that it starts. Needs root and a C compiler.
#   clock-ahead.sh DAYS COMMAND...
# Gateways and their workers start with a clean environment, which LD_PRELOAD and so faketime would not reach. The
# library is named in /etc/ld.so.preload instead, in a copy of /etc that only this command sees.
set -euo pipefail
[[ $# -ge 2 && $1 =~ ^[1-9][0-9]*$ ]] || { echo "usage: $0 DAYS COMMAND..." >&2; exit 2; }
work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT

cp -a /etc "$work/etc"
cc -shared -fPIC -O2 -DAHEAD="$(($1 * 86400))L" -DSTART="$(date +%s)L" -o "$work/etc/clock-ahead.so" "${0%.sh}.c"
echo /etc/clock-ahead.so >>"$work/etc/ld.so.preload"
chmod a+r "$work"/etc/{clock-ahead.so,ld.so.preload}
shift
# shellcheck disable=SC2016
unshare --mount sh -ec 'mount --bind "$0" /etc; exec "$@"' "$work/etc" "$@"
