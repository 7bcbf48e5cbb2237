#!/bin/sh
# Regenerates NAMESPACE, man/ and the Rcpp glue (RcppExports.*). Compiles nothing.
#   sh tools/document.sh [PACKAGE_FOLDER]
set -eu
cd "${1:-$(dirname "$0")/..}"
# NAMESPACE comes first, because Rcpp reads from it how routines are registered.
Rscript -e 'roxygen2::roxygenise(); invisible(Rcpp::compileAttributes())'
