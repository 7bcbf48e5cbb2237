#!/bin/sh
# Sets up, builds, and runs every test, or the jobs below whose names match a pattern.
#   sh tools/test.sh [PATTERN]     the logs are left in build/logs/test
set -eu
cd "$(dirname "$0")/.."
. tools/jobs.sh

prepare 'sh tools/setup.sh test && sh tools/dev.sh'
CUDA_HOME=$(sh tools/find-cuda.sh)
export CUDA_HOME
export R_LIBS="$PWD/build/lib${R_LIBS:+:$R_LIBS}"

# The longest come first, so that the cores finish together.
list_jobs() {
  suite="Rscript tools/run-tests.R"
  for backend in llvm nvvm; do
    on_cuda="GPUKERNEL_TEST_DEVICE=cuda GPUKERNEL_TEST_BACKEND=$backend"
    echo "simulator-$backend $on_cuda sh tools/with-ptxas.sh $suite"
    if nvidia-smi -L 2>/dev/null | grep -q '^GPU'; then echo "gpu-$backend $on_cuda $suite"; fi
  done
  echo "cpu GPUKERNEL_TEST_DEVICE=cpu $suite"
  if grep -qsw avx2 /proc/cpuinfo; then
    echo "cpu-avx2 GPUKERNEL_TEST_DEVICE=cpu GPUKERNEL_CPU=x86-64-v3 $suite"
  fi
  echo "old-ptxas sh tools/with-ptxsim.sh Rscript tools/check-old-ptxas.R"
  echo "ptxsim sh tests/ptxsim/test.sh"
  echo "manual Rscript tools/run-manual.R"
  echo "benchmarks Rscript inst/benchmarks/run.R --quick"
}

list_jobs | run_jobs build/logs/test "${1:-.}"
