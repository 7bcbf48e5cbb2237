#!/bin/sh
# Runs the simulator's own tests, or those whose names contain the argument.
set -eu

here=$(cd "$(dirname "$0")" && pwd -P)
sh "$here/build.sh" tests
cd "$here/../../build/ptxsim/tests"
exec ./run "$@"
