#!/bin/sh
# Prints the folder of a CUDA toolkit with all that the tests need, or fails if there is none.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)

beside_nvcc=
if nvcc=$(command -v nvcc); then beside_nvcc=$(dirname "$(dirname "$(readlink -f "$nvcc")")"); fi

is_complete() {
  [ -x "$1/bin/nvcc" ] && [ -x "$1/bin/ptxas" ] && [ -f "$1/include/cuda.h" ] &&
    [ -f "$1/nvvm/libdevice/libdevice.10.bc" ] &&
    # The installer's layout, and that of NVIDIA's wheels.
    { ls "$1"/nvvm/lib64/libnvvm.so* || ls "$1"/lib/libnvvm.so*; } >/dev/null 2>&1
}

for home in "${CUDA_HOME:-}" "$beside_nvcc" /usr/local/cuda "$root/build/cuda/nvidia/cu13"; do
  if [ -n "$home" ] && is_complete "$home"; then
    echo "$home"
    exit
  fi
done
exit 1
