#!/bin/sh
# Runs a command with loopback as its only network, for trying Ray on one machine. Left to itself,
# Ray binds the machine's outside address and asks cloud metadata addresses where it is running.
set -e
home=$(mktemp -d)
trap 'rm -rf "$home"' EXIT
echo '{}' > "$home/ray_bootstrap_config.yaml"
HOME=$home RAY_TMPDIR=$home RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0 RAY_USAGE_STATS_ENABLED=0 \
    unshare --map-root-user --net sh -c 'ip link set lo up && exec "$@"' sh "$@"
