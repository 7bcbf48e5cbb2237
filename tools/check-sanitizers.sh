#!/bin/sh
# Runs the tests under AddressSanitizer and UBSan, on the CPU and on the simulator.
#   sh tools/check-sanitizers.sh [FILTER]     the logs are left in build/logs/sanitizers
set -eu
cd "$(dirname "$0")/.."
. tools/jobs.sh

export DEV_MAKEVARS="$PWD/tools/sanitize.mk"
prepare 'sh tools/setup.sh test && sh tools/dev.sh build/sanitized --no-test-load'
prepare 'sh tests/ptxsim/build.sh library'
CUDA_HOME=$(sh tools/find-cuda.sh)
export CUDA_HOME
export R_LIBS="$PWD/build/sanitized${R_LIBS:+:$R_LIBS}"

# R frees nothing at its end. LLVM's headers poison memory that its plain library then uses.
export ASAN_OPTIONS=detect_leaks=0:allow_user_poisoning=0:allocator_may_return_null=1
export UBSAN_OPTIONS=print_stacktrace=1
# The limit on nesting is set for frames without red zones.
ulimit -s 65536

# R is neither instrumented nor C++, and the sanitizer must see the first exception.
library() { $(R CMD config CXX17) -print-file-name="$1"; }
preloaded=$(library libasan.so):$(library libstdc++.so)
suite="env LD_PRELOAD=$preloaded Rscript tools/run-tests.R '${1:-.}'"

run_jobs build/logs/sanitizers . <<END
simulator GPUKERNEL_TEST_DEVICE=cuda sh tools/with-ptxsim.sh $suite
cpu GPUKERNEL_TEST_DEVICE=cpu $suite
END
