#!/bin/sh
# The checks that are too slow for CI, or those below whose names match a pattern.
#   sh tools/check-release.sh [PATTERN]     the logs are left in build/logs/release
set -eu
cd "$(dirname "$0")/.."
. tools/jobs.sh

prepare 'sh tools/setup.sh release && sh tools/dev.sh'
CUDA_HOME=$(sh tools/find-cuda.sh)
export CUDA_HOME

built="R_LIBS=$PWD/build/lib"
simulated="GPUKERNEL_TEST_DEVICE=cuda sh tools/with-ptxsim.sh"
fuzzing="GPUKERNEL_FUZZ_ROUNDS=3000 GPUKERNEL_FUZZ_SEED=$(($(date +%s) % 1000000 * 1000))"

run_jobs build/logs/release "${1:-.}" <<END
bare sh tools/check-bare.sh
sanitizers sh tools/check-sanitizers.sh
package sh tools/check-package.sh --all
$(sh tools/test-jobs.sh --all | sed -En "s,^(simulator-llvm|simulator-nvvm|cpu-avx2|old-ptxas|benchmarks) ,\\1 $built ,p")
$(sh tools/lint-jobs.sh --all | grep '^tidy:')
conda sh tools/check-conda.sh
install sh tools/check-install.sh
dependents sh tools/check-dependents.sh
torture $built Rscript tools/check-torture.R '^(array|kernel-(launch|lists|output|stream)|save)$' 25
torture-functions $built Rscript tools/check-torture.R '^(function-(data|classes)|worklist-(graph|locks))$' 200
memory $built Rscript tools/check-memory.R
memory-simulator $built $simulated Rscript tools/check-memory.R 0.2
functions $built Rscript tools/check-functions.R
gpu-twins $built sh tools/with-ptxsim.sh Rscript inst/benchmarks/run.R --quick gpu_cub gpu_model gpu
damage $built $fuzzing $simulated Rscript tools/run-tests.R damage
limits ulimit -v 2000000 && $built Rscript tools/check-limits.R
END
