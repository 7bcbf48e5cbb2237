#!/bin/sh
# Runs R CMD check --as-cran on the packages in tests/testthat/packages, which use gpukernel from
# build/lib. The one that only suggests it is checked without it too.
# The logs are left in build/dependents.
set -eu
cd "$(dirname "$0")/.."
root=$PWD

rm -rf build/dependents
mkdir -p build/dependents
cd build/dependents
. "$root/tools/as-cran.sh"

# check PACKAGE NAME EXPECTED_NOTES
check() {
  mkdir "$2"
  R CMD build "$root/tests/testthat/packages/$1"
  R CMD check --as-cran --no-manual --output="$2" "$1"_*.tar.gz
  has_only_notes "$3" "$2/$1.Rcheck/00check.log"
}

export R_LIBS="$root/build/lib"
check importer imports 'CRAN incoming feasibility'
check suggester suggests 'CRAN incoming feasibility'

export R_LIBS='' _R_CHECK_FORCE_SUGGESTS_=false
check suggester absent 'CRAN incoming feasibility|package dependencies'
# That note also shows that no other library has gpukernel.
grep 'suggested but not available for checking: .*gpukernel' absent/suggester.Rcheck/00check.log
