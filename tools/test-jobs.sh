#!/bin/sh
# Lists the tests, a line "NAME COMMAND" for each. The longest come first, so that the cores finish
# together. With --all, every back end and processor runs the whole suite.
set -eu

suite="Rscript tools/run-tests.R"
on_cuda="GPUKERNEL_TEST_DEVICE=cuda GPUKERNEL_TEST_BACKEND"

# The second back end and the second processor differ only in the machine code that they make, so
# they run the tests that cover each operation of the IR.
operations='kernel-(atomics|barriers|code|complex|control|fast-paths|local-arrays|operators|output|random|subscripts|types|warps)'
machine_code="'^($operations|cuda-link|prelude-(floats|power|special)|function-(groups|library|random-programs)|worklist-locks)'"
if [ "${1:-}" = --all ]; then machine_code=; fi

echo "simulator-llvm $on_cuda=llvm sh tools/with-ptxas.sh $suite"
echo "cpu GPUKERNEL_TEST_DEVICE=cpu $suite"
echo "simulator-nvvm $on_cuda=nvvm sh tools/with-ptxas.sh $suite $machine_code"
if nvidia-smi -L 2>/dev/null | grep -q '^GPU'; then
  for backend in llvm nvvm; do echo "gpu-$backend $on_cuda=$backend $suite"; done
fi
# This run also shows that the package works where there is no CUDA.
if grep -qsw avx2 /proc/cpuinfo; then
  echo "cpu-avx2 CUDA_HOME=/none GPUKERNEL_TEST_DEVICE=cpu GPUKERNEL_CPU=x86-64-v3 $suite $machine_code"
fi
# The oldest and the newest architecture. Both have lanes out of step, and the newest a watchdog.
scattered="PTXSIM_SCHEDULE=scattered sh tools/with-ptxas.sh $suite"
echo "simulator-sm75 $on_cuda=llvm PTXSIM_CARD=t4 $scattered '^(kernel-warps|function-library|worklist-(hubs|locks))$'"
echo "simulator-sm120 $on_cuda=nvvm PTXSIM_CARD=rtx5090 $scattered '^(kernel-(atomics|warps)|function-matrices)$'"
echo "old-ptxas sh tools/with-ptxsim.sh Rscript tools/check-old-ptxas.R"
echo "ptxsim sh tests/ptxsim/test.sh"
echo "manual Rscript tools/run-manual.R"
echo "benchmarks Rscript inst/benchmarks/run.R --quick"
