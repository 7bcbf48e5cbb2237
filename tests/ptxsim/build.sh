#!/bin/sh
# Makes the given targets in build/ptxsim, and prints only to stderr. Runs that overlap take turns.
set -eu

here=$(cd "$(dirname "$0")" && pwd -P)
mkdir -p "$here/../../build/ptxsim"
exec flock "$here/../../build/ptxsim/lock" make -s -C "$here" "$@" >&2
