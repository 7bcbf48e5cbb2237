# Runs lintr, as .lintr sets it up, over all the R code.

# Kernel code takes R's own argument names (lower.tail), and is written as users write it. These are
# not exclusions in .lintr, since lintr takes one for a folder to mean every linter.
spared <- list(
  "^inst/prelude/" = c("object_name_linter", "cyclocomp_linter"),
  "^inst/prelude/kernels/" = "cyclocomp_linter",
  "^inst/benchmarks/" = c("seq_linter", "cyclocomp_linter"),
  "^tests/testthat/" = c("object_name_linter", "seq_linter", "cyclocomp_linter")
)
settings <- read.dcf(".lintr", keep.white = "linters")
linters <- eval(str2lang(settings[, "linters"]), asNamespace("lintr"))

files <- list.files(c("R", "inst", "tests", "tools", "vignettes"), "\\.(R|Rmd)$", full.names = TRUE,
                    recursive = TRUE)
count <- 0L
for (file in setdiff(files, "R/RcppExports.R")) {
  unused <- unlist(spared[vapply(names(spared), grepl, NA, file)])
  lints <- lintr::lint(file, linters[setdiff(names(linters), unused)])
  print(lints)
  count <- count + length(lints)
}
quit(status = as.integer(count > 0L))
