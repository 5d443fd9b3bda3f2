# Prints the name and pid of each process in a container that one of these commands left running.
# Arguments: for each command, the variable that marks its processes.
for mark; do
    for file in $(grep -lsF "$mark" /proc/[0-9]*/environ); do
        folder=${file%/environ}
        read -r name <"$folder/comm" && echo "$name (pid ${folder#/proc/})"
    done
done 2>/dev/null
