# Runs the help pages' examples and the vignettes' code against the installed package.
#   Rscript tools/run-manual.R     from the top of the repository

library(gpukernel)
Sys.setenv(R_USER_CACHE_DIR = tempfile("cache")) # For the workers that it starts, too.

examples_of <- function(page) {
  script <- file.path(tempdir(), paste0(basename(page), ".R"))
  tools::Rd2ex(page, script)
  script[file.exists(script)]
}

run_example <- function(script) source(script, local = new.env(), echo = TRUE)

run_vignette <- function(file) {
  knitr::opts_chunk$set(error = FALSE)
  knitr::knit(file, envir = new.env(), quiet = TRUE)
}

passes <- function(file, run) {
  tryCatch(
    {
      utils::capture.output(run(file))
      TRUE
    },
    error = function(condition) {
      cat(sprintf("FAIL %s: %s\n", basename(file), conditionMessage(condition)))
      FALSE
    }
  )
}

examples <- unlist(lapply(Sys.glob("man/*.Rd"), examples_of))
vignettes <- normalizePath(Sys.glob("vignettes/*.Rmd"))
setwd(tempdir()) # Plots and knitted files land in the working folder.
passed <- c(vapply(examples, passes, NA, run_example), vapply(vignettes, passes, NA, run_vignette))
cat(sprintf("%d passed, %d failed\n", sum(passed), sum(!passed)))
quit(status = as.integer(!all(passed)))
