#!/bin/sh
# Runs a command against the PTX simulator in place of the CUDA driver.
set -eu

if [ $# -eq 0 ]; then
  echo "usage: sh tools/with-ptxsim.sh COMMAND..." >&2
  exit 2
fi

root=$(cd "$(dirname "$0")/.." && pwd -P)
sh "$root/tests/ptxsim/build.sh" library

GPUKERNEL_CUDA_DRIVER=$root/build/ptxsim/libptxsim.so
export GPUKERNEL_CUDA_DRIVER
exec "$@"
