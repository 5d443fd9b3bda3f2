#!/bin/sh
# Stands in for a Chromium that runs in a container: passes on its arguments, then its debugging pipes.
printf '%s\0' "$@" >"$LINK/arguments"
cat <&3 >"$LINK/commands" 4>&- &
exec cat "$LINK/events" >&4
