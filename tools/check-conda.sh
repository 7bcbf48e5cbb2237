#!/bin/sh
# Builds and tests on conda-forge's current R with LLVM 22, and checks that the compiled code keeps
# to R's public C API. Needs micromamba. CONDA_R names the environment; the default is build/conda.
#   sh tools/check-conda.sh [PATTERN]     the logs are left in build/logs/conda
set -eu
cd "$(dirname "$0")/.."
. tools/jobs.sh

prefix=${CONDA_R:-$PWD/build/conda}
if [ "${CONDA_PREFIX:-}" != "$prefix" ]; then
  [ -d "$prefix" ] || micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge \
    r-base r-rcpp r-testthat r-withr r-future r-rmarkdown r-pkgdown \
    llvmdev=22 sleef tbb-devel pkg-config make
  # The simulator is the same for every R, so the system's compiler builds it.
  prepare 'sh tools/setup.sh test && sh tests/ptxsim/build.sh library'
  CUDA_HOME=$(sh tools/find-cuda.sh)
  export CUDA_HOME
  exec micromamba run --prefix "$prefix" sh tools/check-conda.sh "$@"
fi

export DEV_MAKEVARS="$PWD/tools/conda.mk" LLVM_CONFIG="$prefix/bin/llvm-config"
export R_LIBS="$PWD/build/conda-lib"
prepare 'sh tools/dev.sh build/conda-lib'
echo "$(R --version | head -n 1), LLVM $("$LLVM_CONFIG" --version)"

suite="Rscript tools/run-tests.R"
simulated="GPUKERNEL_TEST_DEVICE=cuda GPUKERNEL_CUDA_DRIVER=$PWD/build/ptxsim/libptxsim.so"
run_jobs build/logs/conda "${1:-.}" <<END
simulator-llvm $simulated GPUKERNEL_TEST_BACKEND=llvm $suite
simulator-nvvm $simulated GPUKERNEL_TEST_BACKEND=nvvm $suite
cpu GPUKERNEL_TEST_DEVICE=cpu $suite
api Rscript tools/check-r-api.R
site R_USER_CACHE_DIR=$PWD/build/site-cache Rscript -e 'pkgdown::build_site(install = FALSE, new_process = FALSE, preview = FALSE)'
END
