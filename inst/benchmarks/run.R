# Times gpukernel beside its peers, and checks that their results agree. See README.md.
#   Rscript inst/benchmarks/run.R [--quick] [--python | --no-python] [--record] [--verbose]
#                                 [--list] [NAME...]
#   Rscript inst/benchmarks/run.R --record-from FILE

library(gpukernel)
options(gpukernel.cache = FALSE)

script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
home <- normalizePath(dirname(gsub("~+~", " ", script, fixed = TRUE)))
for (file in Sys.glob(file.path(home, c("harness/*.R", "programs/*.R", "suites.R")))) source(file)

arguments <- commandArgs(trailingOnly = TRUE)
if (length(arguments) == 2 && arguments[1] == "--record-from") {
  record_from(arguments[2], file.path(home, "results"), suites)
  quit()
}
flags <- c("--quick", "--python", "--no-python", "--record", "--verbose", "--list")
quick <- "--quick" %in% arguments
verbose <- "--verbose" %in% arguments
with_python <- if (quick) "--python" %in% arguments else !"--no-python" %in% arguments
chosen <- choose_benchmarks(suites, setdiff(arguments, flags))
if ("--list" %in% arguments) {
  writeLines(full_names(chosen))
  quit()
}

machine <- describe_machine()
write.dcf(machine)
outcomes <- Map(run_suite, chosen, names(chosen), quick)
passed <- unlist(lapply(outcomes, `[[`, "passed"))
if (!quick && any(passed)) {
  folder <- if ("--record" %in% arguments) file.path(home, "results") else cache_path("results")
  write_results(folder, do.call(rbind, lapply(outcomes, `[[`, "times")), suites, machine)
}
cat(sprintf("\n%d passed, %d failed\n", sum(passed), sum(!passed)))
quit(status = as.integer(!all(passed)))
