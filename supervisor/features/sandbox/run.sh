# Runs one command in a container. Arguments: the command, its folder, folders for the front of PATH,
# `terminal`, `input` or `none`, the terminal's size, and the word that precedes the exit status.
read -r _ || exit # the gateway is listening
echo $$

run() {
    path=$3${3:+:}$PATH
    for profile in /etc/profile "$HOME/.profile"; do [ -r "$profile" ] && command . "$profile" </dev/null; done
    export PATH="$path:$PATH"
    cd -- "$2" 2>/dev/null || { printf '%s: No such folder in the sandbox, or its user may not enter it\n' "$2"; exit 2; }
    [ -x /bin/bash ] && exec /bin/bash -c "$1"
    exec /bin/sh -c "$1"
}

[ "$4" = terminal ] && stty $5 && run "$@"
[ "$4" = input ] || exec </dev/null
exec 2>/dev/null
# The status follows the output, so that nobody waits for what the command left running.
# The second cat keeps that from dying of SIGPIPE once the gateway has stopped reading.
{ (run "$@" 2>&1); printf '%s%03d' "$6" $?; } | { cat; cat >/dev/null; }
