# Runs lintr, as .lintr sets it up, over all the R code.

lints <- lintr::lint_dir(".", exclusions = list("build", "R/RcppExports.R"),
                         pattern = "\\.(R|Rmd)$")
print(lints)
quit(status = as.integer(length(lints) > 0))
