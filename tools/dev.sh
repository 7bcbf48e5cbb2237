#!/bin/sh
# Installs the working tree into an R library, compiling only what changed.
#   sh tools/dev.sh [LIBRARY [INSTALL_OPTION...]]     then:     R_LIBS=build/lib Rscript ...
# Each library has its own objects under build/dev, so several builds can share one tree.
# DEV_MAKEVARS names build rules to use in place of tools/dev.mk.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "${1:-$root/build/lib}"
library=$(cd "${1:-$root/build/lib}" && pwd)
stage=$root/build/dev/$(echo "${library#"$root"/}" | tr -c 'A-Za-z0-9\n' -)

[ $# -eq 0 ] || shift

mkdir -p "$stage/src"
cd "$stage"
exec 9>.lock
flock 9

# R builds in place, so it is given a mirror of the package, with links to the C++ sources.
rm -rf R inst
for part in DESCRIPTION NAMESPACE LICENSE configure R inst; do
  cp -Rp "$root/$part" .
done
find src -type l -delete
cp -Rsn "$root/src" .
# Leftovers of a plain R CMD INSTALL in the tree must not be taken for ours, or written through.
find src -type l \( -path 'src/unity/*' -o -name '*.so' -o -name Makevars \) -delete

settings=$({
  find src -type l -name '*.cpp' | sort
  cat configure src/Makevars.in
  echo "${LLVM_CONFIG:-}"
} | cksum)
if [ "$settings" != "$(cat .settings 2>/dev/null)" ]; then
  ./configure
  # Make notices neither a removed source nor changed flags.
  rm -f src/gpukernel.so
  flags=$(grep '^PKG_' src/Makevars)
  [ "$flags" = "$(cat .flags 2>/dev/null)" ] || rm -f src/unity/*.o
  echo "$flags" >.flags
  echo "$settings" >.settings
fi

R_MAKEVARS_USER=${DEV_MAKEVARS:-$root/tools/dev.mk} MAKEFLAGS="-s -k -j$(nproc) ${MAKEFLAGS:-}" \
  R CMD INSTALL --no-configure --no-docs --no-staged-install --no-lock --library="$library" "$@" .
