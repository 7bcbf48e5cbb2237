#!/bin/sh
# Lists the tests, a line "NAME COMMAND" for each. The longest come first, so that the cores finish
# together. With --all, every back end and processor runs the whole suite, and the slow checks of
# old assemblers and of the benchmarks are added.
set -eu

suite="Rscript tools/run-tests.R"
on_cuda="GPUKERNEL_TEST_DEVICE=cuda GPUKERNEL_TEST_BACKEND"

# The second back end and the second processor differ only in the machine code that they make.
machine_code="'^(kernel-(atomics|barriers|control|types|warps)|cuda-link|prelude-floats)\$'"
# The simulator leaves out the tests of the front end and of R's side, which every device shares.
front_end='bad-input|cache.*|damage|dump|exports|packages|prelude(-distributions|-special)?|kernel-(data-classes|limits|scoping|statistics)|function-(analyses|classes|compiles|constants|data|fidelity|history|liveness|methods|r-generator|regions|shapes|types)'
device_code="'^($(ls tests/testthat | sed -n 's/^test-\(.*\)\.R$/\1/p' | grep -Evx "$front_end" | paste -sd '|'))\$'"
simulator=with-ptxsim.sh
if [ "${1:-}" = --all ]; then machine_code= device_code= simulator=with-ptxas.sh; fi

echo "simulator-llvm $on_cuda=llvm sh tools/$simulator $suite $device_code"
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
echo "ptxsim sh tests/ptxsim/test.sh"
echo "manual Rscript tools/run-manual.R"
if [ "${1:-}" = --all ]; then
  echo "old-ptxas sh tools/with-ptxsim.sh Rscript tools/check-old-ptxas.R"
  echo "benchmarks Rscript inst/benchmarks/run.R --quick"
fi
