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
# Nothing is asked of the network: an empty repository stands for CRAN.
mkdir -p repository/src/contrib repository/web/packages
: >repository/src/contrib/PACKAGES
export R_CRAN_WEB="file://$PWD/repository" R_REPOSITORIES="$PWD/repository/list"
export R_PROFILE_USER="$PWD/repository/profile.R"
echo 'options(repos = c(CRAN = Sys.getenv("R_CRAN_WEB")))' >"$R_PROFILE_USER"
Rscript -e '
  saveRDS(data.frame(Package = "", Maintainer = ""), "repository/web/packages/packages.rds")
  list <- read.delim(file.path(R.home("etc"), "repositories"), comment.char = "#")
  list$URL <- Sys.getenv("R_CRAN_WEB")
  write.table(list, "repository/list", sep = "\t")'
export _R_CHECK_CRAN_INCOMING_REMOTE_=false _R_CHECK_SYSTEM_CLOCK_=false

# check NAME OPTION...
check() {
  name=$1
  shift
  mkdir -p "$name"
  R CMD check --as-cran --no-manual --output="$name" "$@" gpukernel_*.tar.gz
  ! grep -E ' (NOTE|WARNING|ERROR)$' "$name/gpukernel.Rcheck/00check.log" |
    grep -Ev "^Status|^\* checking ($expected) .*NOTE$" || return 1
  # The first of those notes may say more.
  ! sed -n '/CRAN incoming feasibility/,/^\* /p' "$name/gpukernel.Rcheck/00check.log" |
    grep -Ev '^(\* |Maintainer: |New submission$|$)'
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
