#!/bin/sh
# Lists the jobs of one part of tools/check-gpu.sh, a line "NAME COMMAND" for each. The commands
# read RSCRIPT, CASES and SANITIZER from the environment.
set -eu

suite='"$RSCRIPT" tools/run-tests.R'
run='"$RSCRIPT" inst/benchmarks/run.R --no-python'

# stems FILE...: names without folder or extension, the largest file first, so that the cores finish
# together. Names that the shell would read as more than a word are left out.
stems() {
  ls -S "$@" | sed -En 's,^(.*/)?([A-Za-z0-9._-]+)\.R$,\2,p'
}

# benchmarks SUITE...: a few to a process, so that a fault or a hang loses only those.
benchmarks() {
  "$RSCRIPT" inst/benchmarks/run.R --list "$@" | grep -E -e "$ONLY" | grep -Ev -e "$SKIP" |
    xargs -r -n 4 | awk -v run="$run" '{ print "benchmarks:" $1 " " run " " $0 }'
}

tests() {
  for topic in $(stems tests/testthat/test-*.R | sed 's/^test-//'); do
    echo "$1:$topic GPUKERNEL_TEST_BACKEND=$1 $suite '^$topic\$'"
  done
}

cases() {
  for name in $(stems "$CASES"/*.R | grep -vx run); do
    echo "cases:$name \"\$RSCRIPT\" \"\$CASES/run.R\" \"\$CASES/$name.R\""
  done
}

# sanitize TOOL TOPIC...: some tests make the driver refuse a call, which is no fault of a kernel's.
sanitize() {
  tool=$1
  shift
  for topic in "$@"; do
    echo "sanitizer:$tool:$topic \"\$SANITIZER\" --tool $tool --target-processes all" \
      "--report-api-errors no --error-exitcode 1 --print-limit 5 $suite '^$topic\$'"
  done
}

if [ "$1" = benchmarks ]; then
  # On a simulator, only the results mean anything.
  run="$run --verbose${GPUKERNEL_CUDA_DRIVER:+ --quick}"
  benchmarks gpu_cub gpu
  exit
fi

case $1 in
  llvm | nvvm) tests "$1" ;;
  cases) cases ;;
  sanitizer)
    sanitize memcheck function-groups function-library function-fusion worklist-graph-algorithms
    sanitize racecheck function-groups function-library
    ;;
esac | awk '$1 ~ ENVIRON["ONLY"] && $1 !~ ENVIRON["SKIP"]'
