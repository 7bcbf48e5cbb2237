#!/bin/sh
# Runs every linter, or the jobs of tools/lint-jobs.sh whose names match a pattern (such as tidy).
#   sh tools/lint.sh [PATTERN]     the logs are left in build/logs/lint
set -eu
cd "$(dirname "$0")/.."
. tools/jobs.sh

prepare 'sh tools/setup.sh lint && sh tools/dev.sh'
export R_LIBS="$PWD/build/lib${R_LIBS:+:$R_LIBS}"
sh tools/lint-jobs.sh >build/jobs
run_jobs build/logs/lint "${1:-.}" <build/jobs
