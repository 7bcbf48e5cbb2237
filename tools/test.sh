#!/bin/sh
# Sets up, builds, and runs every test, or the jobs of tools/test-jobs.sh whose names match a pattern.
#   sh tools/test.sh [PATTERN]     the logs are left in build/logs/test
# With --lint in place of a pattern, the linters share the same queue.
set -eu
cd "$(dirname "$0")/.."
. tools/jobs.sh

if [ "${1:-}" = --lint ]; then
  prepare 'sh tools/setup.sh lint && sh tools/dev.sh'
  { sh tools/test-jobs.sh && sh tools/lint-jobs.sh; } >build/jobs
  set --
else
  prepare 'sh tools/setup.sh test && sh tools/dev.sh'
  sh tools/test-jobs.sh >build/jobs
fi
CUDA_HOME=$(sh tools/find-cuda.sh)
export CUDA_HOME
export R_LIBS="$PWD/build/lib${R_LIBS:+:$R_LIBS}"
run_jobs build/logs/test "${1:-.}" <build/jobs
