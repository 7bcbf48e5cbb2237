#!/bin/sh
# Builds the twins in CUB as a shared library that needs nothing but the GPU's driver.
#   sh build.sh LIBRARY [ARCH]     ARCH is such as sm_90, and by default this machine's
# Under tools/with-ptxsim.sh, the library is for the simulator.
set -eu
[ $# -ge 1 ] || { echo "usage: sh build.sh LIBRARY [ARCH]" >&2 && exit 2; }
PATH=${CUDA_HOME:+$CUDA_HOME/bin:}$PATH:/usr/local/cuda/bin
here=$(dirname "$0")

build() {
  nvcc -std=c++17 -O3 --extended-lambda -shared -Xcompiler -fPIC -Xlinker -s "$here/twins.cu" "$@"
}

if [ -n "${GPUKERNEL_CUDA_DRIVER:-}" ]; then
  object=$(mktemp --suffix=.o)
  trap 'rm -f "$object"' EXIT
  nvcc -std=c++17 -x c++ -Xcompiler -fPIC -c "$here/simulated_runtime.cu" -o "$object"
  build -o "$1" -gencode arch=compute_80,code=compute_80 --no-compress -cudart none "$object" \
    "$GPUKERNEL_CUDA_DRIVER"
else
  build -o "$1" -arch="${2:-native}" -Xfatbin -compress-all
fi
