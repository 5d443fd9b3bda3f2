# The browser container's command. It ends, and the container with it, when the helper closes its pipes.
set -e
chromium=$(command -v chromium-headless-shell || command -v chromium || command -v chromium-browser)
socat "TCP-LISTEN:$PROXY_PORT,bind=127.0.0.1,fork,backlog=128" UNIX-CONNECT:/link/proxy &
timeout 120 cat /link/arguments >/tmp/arguments
printf '%s\0' --user-data-dir=/profile >>/tmp/arguments
rm -f /profile/SingletonLock
exec xargs -0 -a /tmp/arguments "$chromium" 3</link/commands 4>/link/events
