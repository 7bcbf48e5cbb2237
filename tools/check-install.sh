#!/bin/sh
# Installs from a tarball and from a git URL, outside the checkout, and runs the README's R code.
# It installs the last commit.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export R_USER_CACHE_DIR="$work/cache"
export R_MAKEVARS_USER="${DEV_MAKEVARS:-$root/tools/dev.mk}" MAKEFLAGS="-s -j$(nproc)"

git clone --quiet "$root" sources
sed -n '/^```r$/,/^```$/{/^```/!p}' sources/README.md >example.R
grep -q 'library(gpukernel)' example.R
mkdir tarball git

R CMD build --no-build-vignettes sources
R CMD INSTALL --library=tarball gpukernel_*.tar.gz
R_LIBS=$work/git Rscript -e "remotes::install_git('file://$work/sources', dependencies = FALSE)"

for library in tarball git; do
  Rscript -e "library(gpukernel, lib.loc = '$library'); source('example.R')"
  echo "The README's example runs, installed from $library."
done
