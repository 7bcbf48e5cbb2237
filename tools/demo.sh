#!/bin/sh
# Sets up, builds, and runs a kernel on real data beside plain R. The picture goes to build/.
set -eu
cd "$(dirname "$0")/.."

sh tools/setup.sh build
echo "Building gpukernel; the first time takes a minute or two."
mkdir -p build/logs
sh tools/dev.sh >build/logs/demo.log 2>&1 || {
  cat build/logs/demo.log
  exit 1
}
export R_LIBS="$PWD/build/lib${R_LIBS:+:$R_LIBS}"
# With its source kept, the kernel prints as it was written.
Rscript -e 'source("tools/demo.R", keep.source = TRUE)' build/quakes.png
