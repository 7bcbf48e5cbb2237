# What can be told without a GPU: our machine code for an H100 beside that of the CUDA twins.

sass_obstacle <- function() {
  if (!with_python) "it needs nvdisasm, which comes with the Python peers." else nvcc_obstacle()
}

# Runs `code` in a process whose GPU does nothing, and gives its value.
with_idle_driver <- function(code) {
  driver <- load_twins("idle_driver.cpp", "c++ -fPIC")[["path"]]
  in_fresh_process(code, c(GPUKERNEL_CUDA_DRIVER = driver))
}

# The paths of the PTX that launches send to the driver, which is made for their facts.
launched_ptx <- function(name) {
  paths <- c(unchecked = tempfile(fileext = ".ptx"), checked = tempfile(fileext = ".ptx"))
  with_idle_driver(bquote({
    library(gpukernel)
    home <- .(home)
    for (file in Sys.glob(file.path(home, c("harness/*.R", "programs/*.R")))) source(file)
    program <- gpu_programs()[[.(name)]]
    problem <- make_problem(program, "quick")
    kernels <- checked_and_unchecked(program, .(name))
    for (k in names(kernels)) {
      Sys.setenv(IDLE_DRIVER_MODULE = .(paths)[[k]])
      resident_contender(kernels[[k]], problem, "cuda")$time(1)
    }
  }))
  paths
}

# The instructions of one kernel, with their addresses, and what ptxas says that it takes.
assemble <- function(ptx, name) {
  cubin <- tempfile(fileext = ".cubin")
  log <- system2(
    cuda_tool("ptxas"), c("-v -arch=sm_90 -e", name, shQuote(ptx), "-o", shQuote(cubin)),
    stdout = TRUE, stderr = TRUE
  )
  number_before <- function(words) {
    max(as.numeric(regmatches(log, regexpr(paste0("\\d+(?= ", words, ")"), log, perl = TRUE))))
  }
  environment <- dirname(dirname(python_with("sass")))
  nvdisasm <- Sys.glob(file.path(environment, "lib/*/site-packages/nvidia/*/bin/nvdisasm"))
  lines <- trimws(system2(nvdisasm, c("-c", shQuote(cubin)), stdout = TRUE))
  list(
    lines = grep("^/\\*[0-9a-f]+\\*/|^\\.L_x_\\d+:", lines, value = TRUE),
    registers = number_before("registers"), spills = number_before("bytes spill stores")
  )
}

# The instructions for one round of the main loop, which may be unrolled: of the innermost loops,
# the one that holds the most rounds. `round` names an opcode, and says how many a round has.
instructions_per_round <- function(lines, round) {
  is_label <- startsWith(lines, ".L_x_")
  ends <- grep("BRA .*\\.L_x_\\d+", lines)
  starts <- match(sub(".*(\\.L_x_\\d+).*", "\\1:", lines[ends]), lines)
  loops <- Map(`:`, starts[starts < ends], ends[starts < ends])
  rounds <- vapply(loops, function(loop) sum(grepl(names(round), lines[loop])) / round, 0)
  loops <- loops[rounds >= 1]
  rounds <- rounds[rounds >= 1]
  holds_another <- vapply(loops, function(outer) {
    any(vapply(loops, function(inner) length(inner) < length(outer) && all(inner %in% outer), NA))
  }, NA)
  cost <- vapply(loops, function(loop) sum(!is_label[loop]), 0) / rounds
  if (all(holds_another)) stop("no loop was found")
  cost[order(holds_another, -rounds, cost)[1]]
}

assembled <- new.env()

# `count` takes the result of assemble(), and the program. A spill of ours is a failure.
beside_nvcc_code <- function(count) {
  function(program, name, quick) {
    if (is.null(assembled[[name]])) {
      ptx <- c(launched_ptx(name), nvcc = cuda_twins(nvcc_flags[["nvcc"]]))
      assembled[[name]] <- lapply(ptx, assemble, name)
    }
    code <- assembled[[name]]
    if (code$checked$spills + code$unchecked$spills > 0) stop("registers were spilled")
    counts <- vapply(code, count, 0, program)
    list(ours = counts[c("checked", "unchecked")], peers = counts["nvcc"])
  }
}
