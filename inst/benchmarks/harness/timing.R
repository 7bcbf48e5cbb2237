# Timing contenders against each other, and comparing their results.

seconds_per_call <- function(contender, calls) {
  # OpenMP's workers and ours spin for milliseconds after a loop, and would take a core from the
  # next contender. Nor should it pay for the garbage of the last.
  gc()
  Sys.sleep(0.02)
  start <- Sys.time()
  for (call in seq_len(calls)) contender()
  as.numeric(Sys.time() - start, units = "secs") / calls
}

# The least time of each function in `ours` and `peers`. They take turns, so that a busy spell on
# the machine falls on all alike.
race <- function(ours, peers, quick) {
  contenders <- c(ours, peers)
  seconds <- vapply(contenders, seconds_per_call, 0, calls = 1)
  # Short runs are repeated to fill 50 ms, so that waking the threads or the GPU does not dominate.
  calls <- ceiling(0.05 / pmax(seconds, 1e-5))
  for (round in seq_len(if (quick) 0 else 7)) {
    seconds <- pmin(seconds, mapply(seconds_per_call, contenders, calls))
  }
  list(ours = seconds[names(ours)], peers = seconds[names(peers)])
}

# Peers fuse multiplies with adds and have their own maths libraries, so bits may differ.
same_values <- function(got, want, tolerance = 1e-10) {
  difference <- sum(abs(got - want)) / sum(abs(as.numeric(want)))
  if (!isTRUE(difference <= tolerance)) stop("the results differ by ", signif(difference, 3))
}

# For draws from different generators. Ties only make the test more lenient.
same_distribution <- function(got, want) {
  some <- seq_len(min(length(want), 1e5))
  p <- suppressWarnings(stats::ks.test(got[some], want[some])$p.value)
  if (anyNA(got) || p < 1e-7) stop("the results come from different distributions")
}

check_agreement <- function(program, got, want) {
  stopifnot(typeof(got) == typeof(want), length(got) == length(want))
  if (is.null(program$agree)) same_values(got, want) else program$agree(got, want)
}
