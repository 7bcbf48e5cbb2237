# Writing the tables of results, and what they were measured on.

describe_machine <- function() {
  model <- grep("^model name", readLines("/proc/cpuinfo"), value = TRUE)
  compiler <- tryCatch(
    system(paste(cpp_compiler, "--version"), intern = TRUE, ignore.stderr = TRUE),
    condition = function(failure) NULL # A machine that only has a GPU to offer may lack one.
  )
  data.frame(
    CPU = sprintf("%s, %d cores", sub(".*: ", "", model[1]), parallel::detectCores()),
    GPU = toString(if (length(real_gpus())) real_gpus() else "none"),
    Load = scan("/proc/loadavg", n = 1, quiet = TRUE),
    Software = toString(c(
      paste("gpukernel", utils::packageVersion("gpukernel")), paste("R", getRversion()),
      if (length(compiler)) compiler[1]
    ))
  )
}

# The versions of Python's libraries. One that has not run keeps its old version, as its times do.
python_record <- function(file) {
  old <- if (file.exists(file)) strsplit(read.dcf(file)[, "Software"], ",\\s+")[[1]]
  versions <- c(python_versions(), grep("^(jax|numba|cupy)", old, value = TRUE))
  sort(versions[!duplicated(sub("\\s.*", "", versions))])
}

# The machine of a record that gains the suites `fresh`. The GPU's suites may be run elsewhere, so
# they change only the GPU, and the others leave it as it was.
updated_machine <- function(machine, fresh, file) {
  machine$Software <- toString(c(machine$Software, python_record(file)))
  if (!file.exists(file)) return(machine)
  old <- as.data.frame(read.dcf(file))
  on_gpu <- startsWith(fresh, "gpu")
  if (!any(on_gpu) || machine$GPU == "none") machine$GPU <- old$GPU
  if (all(on_gpu)) replace(old, "GPU", machine$GPU) else machine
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
  position <- match(paste0(times$suite, ":", times$program), full_names(suites))
  times <- times[order(position, na.last = NA), ]
  targets <- target_table(times, suites)
  titles <- data.frame(
    suite = names(suites), title = vapply(suites, `[[`, "", "title"),
    unit = vapply(suites, unit_of, "")
  )
  machine <- updated_machine(machine, fresh, path("machine.dcf"))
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

# Records the times in a file that tools/check-gpu.sh wrote, perhaps on another machine.
record_from <- function(file, folder, suites) {
  lines <- readLines(file)
  header <- match('"suite","program","contender","ours","value"', lines)
  gpu <- sub("^GPU: ", "", grep("^GPU: ", lines, value = TRUE))
  if (is.na(header) || !length(gpu)) stop(file, " has no times from a GPU.", call. = FALSE)
  rows <- grep('^"', lines[header:length(lines)], value = TRUE)
  machine <- replace(describe_machine(), "GPU", gpu[1])
  write_results(folder, utils::read.csv(text = rows), suites, machine)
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
