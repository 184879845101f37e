#!/bin/sh
# Prints running, success or failed for the job whose id it is given.
id=${1%%;*}
state=$(squeue --noheader --states=all --format=%T --jobs="$id" 2> /dev/null)
[ -n "$state" ] || state=$(sacct --noheader --allocations --parsable2 --format=State --jobs="$id")
case $state in
    COMPLETED) echo success ;;
    BOOT_FAIL | CANCELLED* | DEADLINE | FAILED | NODE_FAIL | OUT_OF_MEMORY | PREEMPTED | TIMEOUT) echo failed ;;
    *) echo running ;;
esac
