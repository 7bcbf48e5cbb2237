#!/bin/sh
# Runs R CMD check --as-cran without CUDA, and fails on any finding but the notes below. It leaves the
# tests to tools/test.sh. With --all it runs them too, and then checks again with the CUDA toolkit.
# The tarball and the logs are left in build/check.
set -eu
cd "$(dirname "$0")/.."
root=$PWD
toolkit=$(sh tools/find-cuda.sh)

# Every new package gets the first. The second counts the compiler's library.
expected='CRAN incoming feasibility|installed package size'

rm -rf build/check
sh tools/copy-sources.sh "$root/build/check/sources"
cd build/check

# With the flags of tools/dev.sh, ccache has every object already.
export R_MAKEVARS_USER="${DEV_MAKEVARS:-$root/tools/dev.mk}" MAKEFLAGS="-s -j$(nproc)"
. "$root/tools/as-cran.sh"

# check NAME OPTION...
check() {
  name=$1
  shift
  mkdir -p "$name"
  R CMD check --as-cran --no-manual --output="$name" "$@" gpukernel_*.tar.gz
  has_only_notes "$expected" "$name/gpukernel.Rcheck/00check.log"
}

R_USER_CACHE_DIR=$PWD/cache CUDA_HOME=$toolkit R CMD build sources
(
  export CUDA_HOME="$PWD/none" GPUKERNEL_CUDA_DRIVER="$PWD/none"
  check without-cuda $([ "${1:-}" = --all ] || echo --no-tests)
)
[ "${1:-}" = --all ] || exit 0
# It is the same installation, and tools/test.sh runs the tests with the toolkit.
export CUDA_HOME="$toolkit"
first=$PWD/without-cuda/gpukernel.Rcheck
check with-cuda --library="$first" --install="check:$first/00install.out" --no-tests
