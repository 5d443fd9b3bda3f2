# Kills a command in a container, and prints `dead` once nothing of it is left.
# Arguments: the pid of its session's leader, and the start of the variable that marks its processes.
leader=$1 mark=$2

find_members() {
    marked=" $(grep -lsF "$mark" /proc/[0-9]*/environ | tr -cs 0-9 ' ') $leader $members "
    members=
    for file in /proc/[0-9]*/stat /proc/[0-9]*/stat; do # twice, since a child may come before its parent
        read -r line <"$file" || continue
        pid=${line%% *}
        set -- ${line##*) }
        [ "$1" = Z ] && continue
        case "$marked$members " in *" $pid "* | *" $2 "* | *" $4 "*) members="$members $pid" ;; esac
    done
} 2>/dev/null

for signal in TERM 0 0 0 0 0 0 0 0 0 KILL KILL KILL KILL KILL KILL KILL KILL KILL KILL; do
    find_members
    [ -z "$members" ] && echo dead && exit
    kill -s "$signal" $members 2>/dev/null
    sleep 0.1
done
