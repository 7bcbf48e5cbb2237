# Times gpukernel beside its peers, and checks that their results agree. See README.md.
#   Rscript inst/benchmarks/run.R [--quick] [--python | --no-python] [--record] [NAME...]

library(gpukernel)
options(gpukernel.cache = FALSE)

script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
home <- normalizePath(dirname(gsub("~+~", " ", script, fixed = TRUE)))
for (file in Sys.glob(file.path(home, c("harness/*.R", "programs/*.R", "suites.R")))) source(file)

arguments <- commandArgs(trailingOnly = TRUE)
flags <- c("--quick", "--python", "--no-python", "--record")
quick <- "--quick" %in% arguments
with_python <- if (quick) "--python" %in% arguments else !"--no-python" %in% arguments
chosen <- choose_benchmarks(suites, setdiff(arguments, flags))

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
