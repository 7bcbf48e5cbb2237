#!/bin/sh
# Installs whatever is missing, on Debian 12 or later or Ubuntu 24.04 or later.
#   sh tools/setup.sh [build | test | lint | release]     each includes those before it
set -eu
cd "$(dirname "$0")/.."

purpose=${1:-test}
case $purpose in
  build | test | lint | release) ;;
  *)
    echo "usage: sh tools/setup.sh [build | test | lint | release]" >&2
    exit 2
    ;;
esac

missing=

# need PACKAGE COMMAND...: the package is missing if the command fails. Asking what works, and not
# what apt has installed, respects an R or an LLVM that came from elsewhere.
need() {
  package=$1
  shift
  "$@" >/dev/null 2>&1 || missing="$missing $package"
}

need_programs() {
  for program in "$@"; do need "$program" command -v "$program"; done
}

need_r_packages() {
  for name in "$@"; do
    need "r-cran-$(echo "$name" | tr '[:upper:]' '[:lower:]')" Rscript -e "find.package('$name')"
  done
}

has_r_toolchain() {
  R CMD config --cppflags && $(R CMD config CXX17) --version && make --version
}

has_llvm() {
  [ -n "${LLVM_CONFIG:-}" ] ||
    for version in 19 20 21 22; do
      [ -d "$("llvm-config-$version" --includedir)/llvm" ] && break
    done
}

as_root() {
  if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

need r-base-dev has_r_toolchain
need llvm-19-dev has_llvm
need libsleef-dev pkg-config --exists sleef
need libtbb-dev pkg-config --exists tbb
need_programs pkg-config ccache
need_r_packages Rcpp

fetch_cuda=false
old_cudas=
if [ "$purpose" != build ]; then
  need_r_packages testthat withr knitr future igraph Matrix bit64
  need_programs clang-19 # The simulator's tests run its PTX as well as nvcc's.
  sh tools/find-cuda.sh >/dev/null || fetch_cuda=true
  for release in 12.0 12.2 12.4; do # For tools/check-old-ptxas.R.
    [ -x "build/cuda-old/$release/nvidia/cuda_nvcc/bin/ptxas" ] || old_cudas="$old_cudas $release"
  done
  if $fetch_cuda || [ -n "$old_cudas" ]; then need python3-pip python3 -m pip --version; fi
fi

if [ "$purpose" = lint ] || [ "$purpose" = release ]; then
  need_r_packages lintr roxygen2 codetools rmarkdown
  need_programs clang-format-19 clang-tidy-19 pandoc qpdf
  need devscripts command -v checkbashisms
fi

if [ "$purpose" = release ]; then
  need_r_packages remotes
  need_programs debootstrap git
fi

if [ -n "$missing" ]; then
  if ! command -v apt-get >/dev/null; then
    echo "Please install your system's equivalents of these Debian packages:$missing" >&2
    exit 1
  fi
  echo "Installing:$missing"
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
fi

if $fetch_cuda; then
  echo "Fetching NVIDIA's CUDA compiler into build/cuda"
  python3 -m pip install --quiet --upgrade --target build/cuda --only-binary :all: \
    'nvidia-cuda-nvcc==13.0.*' 'nvidia-nvvm==13.0.*' 'nvidia-cuda-crt==13.0.*' \
    'nvidia-cuda-runtime==13.0.*' 'nvidia-cuda-cccl==13.0.*' 'nvidia-cuda-nvrtc==13.0.*' \
    'nvidia-nvjitlink==13.0.*'
  sh tools/find-cuda.sh >/dev/null
fi

for release in $old_cudas; do
  echo "Fetching the compiler of CUDA $release into build/cuda-old"
  python3 -m pip install --quiet --upgrade --target "build/cuda-old/$release" --only-binary :all: \
    "nvidia-cuda-nvcc-cu12==$release.*"
done
