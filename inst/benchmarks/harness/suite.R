# Choosing suites, running them and printing their tables.

choose_benchmarks <- function(suites, wanted) {
  known <- unique(c(names(suites), unlist(lapply(suites, function(suite) names(suite$programs)))))
  unknown <- setdiff(wanted, known)
  if (length(unknown)) {
    stop("Unknown name: ", toString(unknown), ". Choose from: ", toString(known), call. = FALSE)
  }
  if (!length(wanted)) return(suites)
  for (name in setdiff(names(suites), wanted)) {
    programs <- suites[[name]]$programs
    suites[[name]]$programs <- programs[names(programs) %in% wanted]
  }
  Filter(function(suite) length(suite$programs) > 0, suites)
}

describe_machine <- function() {
  model <- grep("^model name", readLines("/proc/cpuinfo"), value = TRUE)
  writeLines(c(
    sprintf("gpukernel %s, %s", utils::packageVersion("gpukernel"), R.version.string),
    sprintf("CPU: %s, %d cores", sub(".*: ", "", model[1]), parallel::detectCores()),
    real_gpus()
  ))
}

# Returns whether each benchmark ran and agreed with its peers.
run_suite <- function(suite, quick) {
  cat("\n", suite$title, "\n", sep = "")
  obstacle <- if (!is.null(suite$obstacle)) suite$obstacle()
  if (!is.null(obstacle)) {
    cat("Skipped: ", obstacle, "\n", sep = "")
    return(logical())
  }
  results <- sapply(names(suite$programs), simplify = FALSE, function(name) {
    set.seed(1)
    tryCatch(suite$measure(suite$programs[[name]], name, quick), error = function(condition) {
      cat(sprintf("FAIL %s: %s\n", name, conditionMessage(condition)))
    })
  })
  passed <- !vapply(results, is.null, NA)
  if (any(passed) && !quick) print_table(results[passed])
  passed
}

# A ratio is a peer's time over ours, so above 1 we are the faster.
print_table <- function(results) {
  ours <- do.call(rbind, lapply(results, `[[`, "ours"))
  peers <- do.call(rbind, lapply(results, `[[`, "peers"))
  pairs <- expand.grid(our = colnames(ours), peer = colnames(peers), stringsAsFactors = FALSE)
  ratios <- peers[, pairs$peer, drop = FALSE] / ours[, pairs$our, drop = FALSE]
  ratios <- rbind(ratios, `geometric mean` = exp(colMeans(log(ratios))))
  times <- rbind(formatC(1000 * cbind(ours, peers), format = "f", digits = 3), "")

  table <- cbind(times, formatC(ratios, format = "f", digits = 2))
  dimnames(table) <- list(
    rownames(ratios), c(paste(colnames(times), "ms"), paste0(pairs$peer, "/", pairs$our))
  )
  print(table, quote = FALSE, right = TRUE, width = 200)
}
