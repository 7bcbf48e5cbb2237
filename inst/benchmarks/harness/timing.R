# Timing contenders against each other, and comparing their results.

# `run` does the work. `fetch` takes what it returned, and gives the result as an R value. Code that
# is `interpreted` has no compile to wait for, so its first run is as good as any.
contender <- function(run, fetch = identity, interpreted = FALSE) {
  last <- NULL
  time <- function(calls) {
    start <- Sys.time()
    for (call in seq_len(calls)) value <- run()
    seconds <- as.numeric(Sys.time() - start, units = "secs")
    last <<- value
    seconds
  }
  list(time = time, result = function() fetch(last), interpreted = interpreted)
}

# A function that makes this call, at no more cost than if it had been written out.
calling <- function(fun, arguments) as.function(list(as.call(c(list(fun), arguments))))

with_settings <- function(settings, code) {
  old <- options(settings)
  on.exit(options(old))
  code
}

# The most megabytes that have been resident, as Linux counts them.
resident_peak <- function() {
  line <- grep("^VmHWM", readLines("/proc/self/status"), value = TRUE)
  as.numeric(gsub("\\D", "", line)) / 1024
}

seconds_per_call <- function(contender, calls) {
  # OpenMP's workers and ours spin for milliseconds after a loop, and would take a core from the
  # next contender. Nor should it pay for the garbage of the last.
  gc(full = FALSE)
  Sys.sleep(0.01)
  contender$time(calls) / calls
}

# The least time of each contender, or plain function, in `ours` and `peers`. They take turns, so
# that a busy spell on the machine falls on all alike. If there is a function `agree(got, want)`,
# each first result must agree with that of the first peer.
race <- function(ours, peers, quick, agree = NULL) {
  contenders <- lapply(c(ours, peers), function(x) if (is.function(x)) contender(x) else x)
  seconds <- vapply(contenders, seconds_per_call, 0, calls = 1)
  if (!is.null(agree)) check_results(contenders, names(peers)[1], agree)
  spent <- seconds * vapply(contenders, `[[`, NA, "interpreted")
  for (round in seq_len(if (quick) 0 else 7)) {
    for (k in which(spent < 0.75)) {
      # Short runs are repeated, so that waking the threads or the GPU does not dominate.
      calls <- ceiling(0.03 / max(seconds[[k]], 1e-6))
      sample <- seconds_per_call(contenders[[k]], calls)
      seconds[k] <- min(seconds[k], sample)
      spent[k] <- spent[k] + sample * calls
    }
  }
  list(ours = seconds[names(ours)], peers = seconds[names(peers)])
}

check_results <- function(contenders, oracle, agree) {
  want <- contenders[[oracle]]$result()
  for (name in setdiff(names(contenders), oracle)) {
    if (is.null(contenders[[name]]$result)) next
    tryCatch(agree(contenders[[name]]$result(), want), error = function(condition) {
      stop(name, " against ", oracle, ": ", conditionMessage(condition), call. = FALSE)
    })
  }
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

# The program's way to compare two results, as race() takes it.
agreement <- function(program) {
  compare <- if (is.null(program$agree)) same_values else program$agree
  function(got, want) {
    got <- unlist(got, use.names = FALSE)
    want <- unlist(want, use.names = FALSE)
    if (length(got) != length(want)) stop(length(got), " values in place of ", length(want))
    compare(got, want)
  }
}
