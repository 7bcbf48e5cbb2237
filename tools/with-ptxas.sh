#!/bin/sh
# Runs a command against the PTX simulator, and then has ptxas assemble each module that it loaded.
# Prints nothing of its own unless ptxas refuses one, which is kept in build/logs/ptxas.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
ptxas=$(sh "$root/tools/find-cuda.sh")/bin/ptxas
PTXSIM_SAVE=$(mktemp -d)
export PTXSIM_SAVE
trap 'rm -rf "$PTXSIM_SAVE"' EXIT

sh "$root/tools/with-ptxsim.sh" "$@"

status=0
for module in "$PTXSIM_SAVE"/*.ptx; do
  [ -f "$module" ] || continue
  arch=$(awk '$1 == ".target" { sub(",", "", $2); print $2; exit }' "$module")
  # Optimising takes most of the time, and has no bearing on what is valid.
  if ! "$ptxas" -O0 -arch="$arch" -o "$PTXSIM_SAVE/cubin" "$module"; then
    mkdir -p "$root/build/logs/ptxas"
    cp "$module" "$root/build/logs/ptxas"
    status=1
  fi
done
exit $status
