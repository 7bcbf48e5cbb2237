# Choosing suites, running them and printing their tables.

# Each benchmark, as in `compute:mandelbrot`.
full_names <- function(suites) {
  unlist(Map(paste, names(suites), lapply(suites, function(x) names(x$programs)), sep = ":"))
}

choose_benchmarks <- function(suites, wanted) {
  known <- unique(c(names(suites), unlist(lapply(suites, function(suite) names(suite$programs)))))
  unknown <- setdiff(wanted, c(known, full_names(suites)))
  if (length(unknown)) {
    stop("Unknown name: ", toString(unknown), ". Choose from: ", toString(known), call. = FALSE)
  }
  if (!length(wanted)) return(suites)
  for (name in setdiff(names(suites), wanted)) {
    programs <- suites[[name]]$programs
    is_wanted <- names(programs) %in% wanted | full_names(suites[name]) %in% wanted
    suites[[name]]$programs <- programs[is_wanted]
  }
  Filter(function(suite) length(suite$programs) > 0, suites)
}

# What a suite aims for: over its programs, the geometric mean of the least time among `peers`
# over the time of `ours` is at least `ratio`. With `each`, so is that ratio for every program.
target <- function(what, peers, ratio, ours = "gpukernel", each = FALSE) {
  list(what = what, peers = peers, ratio = ratio, ours = ours, each = each)
}

unit_of <- function(suite) if (is.null(suite$unit)) "ms" else suite$unit

# Gives whether each benchmark ran and agreed with its peers, and a row for each time.
run_suite <- function(suite, suite_name, quick) {
  cat("\n", suite$title, "\n", sep = "")
  obstacle <- if (!is.null(suite$obstacle)) suite$obstacle()
  if (!is.null(obstacle)) {
    cat("Skipped: ", obstacle, "\n", sep = "")
    return(list(passed = logical()))
  }
  rows <- lapply(names(suite$programs), function(name) {
    set.seed(1)
    gc()
    tryCatch({
      result <- suite$measure(suite$programs[[name]], name, quick)
      values <- c(result$ours, result$peers)
      if (verbose) {
        shown <- signif(values * if (unit_of(suite) == "ms") 1000 else 1, 3)
        cat(sprintf("%s (%s): %s\n", name, unit_of(suite), toString(paste(names(values), shown))))
      }
      data.frame(
        suite = suite_name, program = name, contender = names(values),
        ours = seq_along(values) <= length(result$ours), value = signif(unname(values), 4)
      )
    }, error = function(condition) cat(sprintf("FAIL %s: %s\n", name, conditionMessage(condition))))
  })
  times <- do.call(rbind, rows)
  if (!is.null(times) && !quick) {
    print(suite_table(times, unit_of(suite)), quote = FALSE, right = TRUE, width = 200)
  }
  list(passed = !vapply(rows, is.null, NA), times = times)
}
