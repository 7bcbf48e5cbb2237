#!/bin/sh
# Runs all that needs a real GPU within a time limit, and writes one file of results. Each job is
# added to the file as it ends, so a run that is stopped keeps what it has finished.
usage() {
  cat >&2 <<'END'
usage: sh tools/check-gpu.sh [OPTION...] [CASES]
  CASES          a folder of case files, each of which its run.R runs
  --seconds=N    the time limit (570)
  --parts=LIST   of llvm,cases,sanitizer,nvvm,benchmarks (all). llvm and nvvm are the test suite
                 with each back end. The benchmarks run last and alone, and the others side by
                 side, in the order given.
  --only=REGEX   only the jobs whose names match, such as llvm:function-groups or gpu_cub:sorted
  --skip=REGEX   not those whose names match
  --results=FILE (build/gpu-results.txt)
The package must be installed in build/lib, or where RSCRIPT (Rscript) finds it. GPUKERNEL_CUB_TWINS
may name a library from inst/benchmarks/twins/cub/build.sh; otherwise one is built beside the tests.
END
  exit 2
}
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
. "$root/tools/jobs.sh"

log_of() { echo "$LOGS/$1.log"; }

# report NAME OUTCOME: adds a job to the results, with its output if that says more than its count.
report() {
  log=$(log_of "$1")
  {
    echo "$1 $2"
    case $1:$2 in
      benchmarks:*) grep -E '^([a-z0-9_]+ \([a-z]+\):|FAIL|Skipped|Error|twin:|exit status)' "$log" ;;
      *" 0 failed"*) ;;
      *) head -n 300 "$log" ;;
    esac | cut -c 1-300 | sed 's/^/    /'
  } | flock "$LOGS" tee -a "$RESULTS"
}

# run_one SECONDS "NAME COMMAND". A job that runs out of time is left for report_unfinished().
run_one() {
  name=${2%% *}
  log=$(log_of "$name")
  began=$(date +%s)
  status=0
  timeout --foreground -k 3 "$1" sh -c "exec env ${2#* }" >"$log" 2>&1 </dev/null || status=$?
  [ "$status" -ne 124 ] || return 0
  # A file of tests may have none for this device.
  tail -n 1 "$log" | grep -q '^0 passed, 0 failed, [0-9]* skipped' || close_log "$log" "$status"
  report "$name" "($(($(date +%s) - began)) s): $(tail -n 1 "$log")"
  mv "$log" "$log.done"
}

if [ "${1:-}" = --job ]; then
  run_one "$2" "$3"
  exit
fi

started=$(date +%s)
seconds=570 parts=llvm,cases,sanitizer,nvvm,benchmarks
ONLY=. SKIP='^$' CASES= RESULTS=$root/build/gpu-results.txt
for argument in "$@"; do
  case $argument in
    --seconds=*) seconds=${argument#*=} ;;
    --parts=*) parts=${argument#*=} ;;
    --only=?*) ONLY=${argument#*=} ;;
    --skip=?*) SKIP=${argument#*=} ;;
    --results=?*) RESULTS=$(realpath -m "${argument#*=}") ;;
    -*) usage ;;
    *) [ -f "$argument/run.R" ] || usage && CASES=$(realpath "$argument") ;;
  esac
done
echo "$seconds" | grep -Eqx '[1-9][0-9]*' || usage
echo "$parts," | grep -Eqx '((llvm|cases|sanitizer|nvvm|benchmarks),)+' || usage
has_part() { echo ",$parts," | grep -q ",$1,"; }

RSCRIPT=$(command -v "${RSCRIPT:-Rscript}") || { echo "Rscript was not found." >&2 && exit 2; }
RSCRIPT=$(realpath -s "$RSCRIPT")
GPUKERNEL_CUB_TWINS=${GPUKERNEL_CUB_TWINS:+$(realpath "$GPUKERNEL_CUB_TWINS")}
cd "$root"
LOGS=$root/build/logs/gpu
rm -rf "$LOGS"
mkdir -p "$LOGS" "$(dirname "$RESULTS")"
if cuda=$(sh tools/find-cuda.sh); then export CUDA_HOME="$cuda"; fi
SANITIZER=$(PATH=$PATH:$cuda/bin command -v compute-sanitizer) || true
export RSCRIPT CASES SANITIZER ONLY SKIP LOGS RESULTS GPUKERNEL_CUB_TWINS
export R_LIBS="${R_LIBS:-$root/build/lib}" GPUKERNEL_BENCHMARK_CACHE="$LOGS"
export GPUKERNEL_TEST_DEVICE=cuda CASES_DEVICE=cuda

say() { echo "$@" | tee -a "$RESULTS"; }
seconds_left() { echo $((started + seconds - $(date +%s))); }

report_unfinished() {
  unfinished=0 not_run=
  for name in $(cat "$LOGS"/*.jobs | cut -d ' ' -f 1); do
    [ ! -f "$(log_of "$name").done" ] || continue
    unfinished=$((unfinished + 1))
    if [ -f "$(log_of "$name")" ]; then report "$name" "was stopped"; else not_run="$not_run $name"; fi
  done
  [ -z "$not_run" ] || say "Not started:$not_run"
}

finish() {
  trap '' INT TERM HUP
  if [ -n "$running" ]; then kill "$running" 2>/dev/null && wait "$running" || true; fi
  report_unfinished
  for table in targets.csv times.csv; do
    [ ! -f "$LOGS/results/$table" ] || { echo && cat "$LOGS/results/$table"; } >>"$RESULTS"
  done
  [ ! -f "$LOGS/results/targets.csv" ] || cat "$LOGS/results/targets.csv"
  status=$((unfinished > 0))
  counts=$(cd "$LOGS" && tally $(find . -name '*.done')) || status=1
  say "$counts, $unfinished jobs unfinished, in $(($(date +%s) - started)) s"
  exit $status
}

# run_queue JOBS PROCESSES SECONDS SECONDS_EACH. It runs in the background so that a signal is
# answered at once, and `timeout` passes the signal on to every process of the queue.
run_queue() {
  [ "$3" -gt 0 ] || return 0
  timeout -k 2 "$3" xargs -a "$1" -r -d '\n' -n 1 -P "$2" sh tools/check-gpu.sh --job "$4" &
  running=$!
  wait "$running" || true
  running=
}

date -u >"$RESULTS"
[ -z "${GPUKERNEL_CUDA_DRIVER:-}" ] || say "The driver is $GPUKERNEL_CUDA_DRIVER, not a real GPU's."
nvidia-smi --query-gpu=name,driver_version --format=csv,noheader 2>/dev/null |
  sed 's/^\(.*\), /GPU: \1, driver /' >>"$RESULTS"
describe='library(gpukernel); print(gpuDevices()); print(gpuToolchain()); x <- gpuArray(1, device = "cuda")'
if ! timeout "$seconds" "$RSCRIPT" -e "$describe" >>"$RESULTS" 2>&1; then
  cat "$RESULTS"
  say "0 passed, 1 failed: the package could not use a GPU."
  exit 1
fi

checks=$LOGS/checks.jobs benchmarks=$LOGS/benchmarks.jobs
touch "$checks" "$benchmarks"
if has_part benchmarks; then sh tools/gpu-jobs.sh benchmarks >"$benchmarks"; fi
if [ -z "$GPUKERNEL_CUB_TWINS" ] && grep -q ' gpu_cub:' "$benchmarks"; then
  GPUKERNEL_CUB_TWINS=$LOGS/twins.so
  echo 'build:twins sh inst/benchmarks/twins/cub/build.sh "$GPUKERNEL_CUB_TWINS"' >"$checks"
fi
for part in $(echo "$parts" | tr , ' '); do
  case $part:${CASES:+cases}:${SANITIZER:+sanitizer} in
    benchmarks:*) ;;
    cases::*) say "No folder of cases was given." ;;
    sanitizer:*:) say "compute-sanitizer was not found." ;;
    *) sh tools/gpu-jobs.sh "$part" >>"$checks" ;;
  esac
done

running=
trap finish INT TERM HUP
# The benchmarks get whatever is left, which is at least 40% of the time. Reporting takes the last
# few seconds.
share=100
[ ! -s "$benchmarks" ] || share=60
run_queue "$checks" "$(nproc)" $(($(seconds_left) * share / 100 - 4)) 240
run_queue "$benchmarks" 1 $(($(seconds_left) - 4)) 60
finish
