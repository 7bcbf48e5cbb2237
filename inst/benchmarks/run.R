# Times gpukernel beside its peers, and checks that their results agree.
#   Rscript inst/benchmarks/run.R [--quick] [NAME...]
# A name is that of a suite or of one benchmark. --quick only checks the results, at tiny sizes.

library(gpukernel)

script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
home <- normalizePath(dirname(gsub("~+~", " ", script, fixed = TRUE)))
for (file in Sys.glob(file.path(home, c("harness/*.R", "programs/*.R", "suites.R")))) source(file)

arguments <- commandArgs(trailingOnly = TRUE)
quick <- "--quick" %in% arguments
chosen <- choose_benchmarks(suites, setdiff(arguments, "--quick"))

describe_machine()
passed <- unlist(lapply(chosen, run_suite, quick))
cat(sprintf("\n%d passed, %d failed\n", sum(passed), sum(!passed)))
quit(status = as.integer(!all(passed)))
