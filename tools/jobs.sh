# Runs checks side by side and adds up their results. Sourced by the scripts that run checks.
# A job either ends its output on "N passed, N failed", or counts as one check by its exit status.

# run_job LOG COMMAND: leaves the command's output in LOG, with a count on the last line.
run_job() {
  status=0
  sh -c "$2" >"$1" 2>&1 </dev/null || status=$?
  close_log "$1" "$status"
}

# close_log LOG STATUS: a crash or a run of no tests is a failure, whatever was printed before it.
close_log() {
  case $2:$(tail -n 1 "$1") in
    *:"0 passed, 0 failed"*) echo "0 passed, 1 failed" ;;
    0:[0-9]*" passed, "[0-9]*" failed"* | *:[0-9]*" passed, "[1-9]*" failed"*) ;;
    0:*) printf '\n1 passed, 0 failed\n' ;;
    *) printf '\nexit status %s\n0 passed, 1 failed\n' "$2" ;;
  esac >>"$1"
}

# tally LOG...: prints the sum of the logs' counts, and fails unless something ran and all passed.
tally() {
  tail -q -n 1 "$@" </dev/null | awk '
    { passed += $1; failed += $3 }
    END { printf "%d passed, %d failed\n", passed, failed; exit failed > 0 || passed == 0 }'
}

# report_job LOGS "NAME COMMAND": runs the job, and shows its output only if it failed.
report_job() {
  name=${2%% *}
  log=$1/$(echo "$name" | tr / -).log
  start=$(date +%s)
  run_job "$log" "${2#* }"
  tally "$log" >/dev/null || sed '$d' "$log"
  echo "$name ($(($(date +%s) - start)) s): $(tail -n 1 "$log")"
}

# run_jobs LOGS PATTERN: runs each line "NAME COMMAND" of the input whose name matches the pattern.
run_jobs() {
  rm -rf "$1"
  mkdir -p "$1"
  PATTERN=$2 awk '$1 ~ ENVIRON["PATTERN"]' |
    xargs -r -d '\n' -n 1 -P "$(nproc)" sh -c '. tools/jobs.sh && report_job "$0" "$1"' "$1"
  tally $(find "$1" -name '*.log')
}

# prepare COMMAND: a step that the jobs need. If it fails, that is the result of the run.
prepare() {
  sh -c "$1" || {
    echo "0 passed, 1 failed"
    exit 1
  }
}
