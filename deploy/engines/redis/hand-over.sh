#!/bin/sh
# Asks this pod's agent to give the primary's role to the named pod, and waits for the outcome.
set -eu
cd /run/redis
rm -f handed-over
printf '%s\n' "${1:?name the pod that is to be the primary}" >hand-over.new
mv hand-over.new hand-over
for _ in $(seq 550); do
  if [ -e handed-over ]; then
    cat handed-over >&2
    exec test ! -s handed-over
  fi
  sleep 0.1
done
rm -f hand-over
echo "Redis does not answer" >&2
exit 1
