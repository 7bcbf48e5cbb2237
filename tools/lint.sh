#!/bin/sh
# Runs every linter, or the jobs below whose names match a pattern (such as tidy:src/emit).
#   sh tools/lint.sh [PATTERN]     the logs are left in build/logs/lint
set -eu
cd "$(dirname "$0")/.."
. tools/jobs.sh

prepare 'sh tools/setup.sh lint && sh tools/dev.sh'
export R_LIBS="$PWD/build/lib${R_LIBS:+:$R_LIBS}"

sources() {
  find src tests inst -type f ! -name 'RcppExports.*' | grep -E "\.($1)\$" | sort
}

# tidy_jobs FOLDER FLAGS
tidy_jobs() {
  for file in $(sources cpp | grep "^$1/"); do
    echo "tidy:$file clang-tidy-19 --quiet $file -- -std=c++17 $2"
  done
}

list_jobs() {
  r_headers=$(R CMD config --cppflags)
  rcpp_headers=-I$(Rscript -e 'cat(system.file("include", package = "Rcpp"))')
  configured=$(sed -n 's/^PKG_CPPFLAGS = -I\. //p' build/dev/build-lib/src/Makevars)

  echo "package sh tools/check-package.sh"
  echo "lintr Rscript tools/check-r-style.R"
  tidy_jobs src "-Isrc $(echo " $configured $r_headers $rcpp_headers" | sed 's/ -I/ -isystem/g')"
  tidy_jobs tests "-isystem$(sh tools/find-cuda.sh)/include"
  tidy_jobs inst "-fopenmp -isystem${r_headers#-I}"
  echo "format clang-format-19 --dry-run --Werror $(sources 'cpp|h|cu' | tr '\n' ' ')"
  echo "usage Rscript tools/check-r-usage.R"
  echo "includes Rscript tools/check-includes.R"
  echo "generated sh tools/check-generated.sh"
  echo "reference Rscript tools/write-reference.R --check"
}

list_jobs | run_jobs build/logs/lint "${1:-.}"
