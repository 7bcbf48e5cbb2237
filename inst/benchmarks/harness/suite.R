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
  data.frame(
    CPU = sprintf("%s, %d cores", sub(".*: ", "", model[1]), parallel::detectCores()),
    GPU = toString(if (length(real_gpus())) real_gpus() else "none"),
    Load = scan("/proc/loadavg", n = 1, quiet = TRUE),
    Software = toString(c(
      paste("gpukernel", utils::packageVersion("gpukernel")), paste("R", getRversion()),
      system(paste(cpp_compiler, "--version"), intern = TRUE)[1]
    ))
  )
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

# The versions of Python's libraries. One that has not run keeps its old version, as its times do.
python_record <- function(file) {
  old <- if (file.exists(file)) strsplit(read.dcf(file)[, "Software"], ",\\s+")[[1]]
  versions <- c(python_versions(), grep("^(jax|numba|cupy)", old, value = TRUE))
  sort(versions[!duplicated(sub("\\s.*", "", versions))])
}

# Adds the times to those in `folder`, in place of any of the same programs.
write_results <- function(folder, times, suites, machine) {
  fresh <- unique(times$suite)
  dir.create(folder, showWarnings = FALSE, recursive = TRUE)
  path <- function(file) file.path(folder, file)
  if (file.exists(path("times.csv"))) {
    old <- utils::read.csv(path("times.csv"))
    key <- function(rows) paste(rows$suite, rows$program)
    times <- rbind(old[!key(old) %in% key(times), ], times)
  }
  programs <- unlist(Map(paste, names(suites), lapply(suites, function(x) names(x$programs))))
  times <- times[order(match(paste(times$suite, times$program), programs), na.last = NA), ]
  targets <- target_table(times, suites)
  titles <- data.frame(
    suite = names(suites), title = vapply(suites, `[[`, "", "title"),
    unit = vapply(suites, unit_of, "")
  )
  machine$Software <- toString(c(machine$Software, python_record(path("machine.dcf"))))
  write.dcf(machine, path("machine.dcf"))
  tables <- list(times.csv = times, targets.csv = targets, suites.csv = titles)
  for (file in names(tables)) utils::write.csv(tables[[file]], path(file), row.names = FALSE)
  chart <- cache_path("chart.pdf")
  dir.create(dirname(chart), showWarnings = FALSE, recursive = TRUE)
  grDevices::pdf(chart, 8, 2 + 0.16 * nrow(unique(times[c("suite", "program")])))
  draw_chart(times[times$suite %in% titles$suite[titles$unit == "ms"], ])
  grDevices::dev.off()
  cat("\n")
  if (any(targets$suite %in% fresh)) {
    print(targets[targets$suite %in% fresh, ], row.names = FALSE, right = FALSE, width = 200)
  }
  cat("\nThe tables are in ", folder, ", and the chart is ", chart, "\n", sep = "")
}

target_table <- function(times, suites) {
  rows <- lapply(intersect(names(suites), times$suite), function(name) {
    values <- by_program(times[times$suite == name, ])
    lapply(suites[[name]]$targets, function(target) {
      if (!all(c(target$ours, target$peers) %in% colnames(values))) return(NULL)
      ratios <- apply(values[, target$peers, drop = FALSE], 1, min) / values[, target$ours]
      ratios <- ratios[!is.na(ratios)]
      data.frame(
        suite = name, what = target$what, target = signif(target$ratio, 3),
        mean = signif(geometric_mean(ratios), 3), worst = signif(min(ratios), 3),
        worst_program = names(which.min(ratios)),
        met = (if (target$each) min(ratios) else geometric_mean(ratios)) >= target$ratio
      )
    })
  })
  do.call(rbind, unlist(rows, recursive = FALSE))
}
