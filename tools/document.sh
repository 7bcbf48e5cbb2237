#!/bin/sh
# Regenerates NAMESPACE, man/ and the Rcpp glue (RcppExports.*). Compiles nothing.
#   sh tools/document.sh [PACKAGE_FOLDER]
set -eu
cd "${1:-$(dirname "$0")/..}"
# NAMESPACE comes first, because Rcpp reads from it how routines are registered. The S4 code in
# R/as.R can run only in an installed package.
Rscript -e '
  roxygen2::roxygenise(load_code = function(path) {
    code <- new.env()
    for (file in setdiff(Sys.glob("R/*.R"), "R/as.R")) sys.source(file, code)
    code
  })
  invisible(Rcpp::compileAttributes())'
