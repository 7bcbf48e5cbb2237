#!/bin/sh
# Lists the linters, a line "NAME COMMAND" for each. The package must have been built.
# Clang's static analyser takes as long as the rest of clang-tidy, so it runs only with --all.
set -eu
cd "$(dirname "$0")/.."

analyser="'--checks=-clang-analyzer-*'"
if [ "${1:-}" = --all ]; then analyser=; fi

sources() {
  find src tests inst -type f ! -name 'RcppExports.*' ! -path 'src/unity/*' | grep -E "\.($1)\$" | sort
}

# tidy_job NAME FLAGS FILE...: the files are checked as one translation unit, as they are built.
# Clang's analyser looks into included sources only if the unit's name has UnifiedSource in it.
tidy_job() {
  unit=build/tidy/UnifiedSource-$(echo "$1" | tr / -).cpp
  echo "tidy:$1 clang-tidy-19 --quiet $analyser $unit -- -std=c++17 -I. $2"
  shift 2
  printf '#include "%s"  // NOLINT(bugprone-suspicious-include)\n' "$@" >"$unit"
}

r_headers=$(R CMD config --cppflags)
rcpp_headers=-I$(Rscript -e 'cat(system.file("include", package = "Rcpp"))')
configured=$(sed -n 's/^PKG_CPPFLAGS = -I\. //p' build/dev/build-lib/src/Makevars)
package_flags="-Isrc $(echo " $configured $r_headers $rcpp_headers" | sed 's/ -I/ -isystem/g')"
cuda_flags="-isystem$(sh tools/find-cuda.sh)/include"
mkdir -p build/tidy

echo "package sh tools/check-package.sh"
echo "lintr Rscript tools/check-r-style.R"
for folder in $(sources cpp | grep '^src/' | sed 's|/[^/]*$||' | sort -u); do
  tidy_job "$folder" "$package_flags" $(sources cpp | grep "^$folder/[^/]*\$")
done
for file in $(sources cpp | grep '^tests/'); do tidy_job "$file" "$cuda_flags" "$file"; done
for file in $(sources cpp | grep '^inst/'); do
  tidy_job "$file" "-fopenmp -isystem${r_headers#-I} -isystem${rcpp_headers#-I}" "$file"
done
echo "format clang-format-19 --dry-run --Werror $(sources 'cpp|h|cu' | tr '\n' ' ')"
echo "usage Rscript tools/check-r-usage.R"
echo "includes Rscript tools/check-includes.R"
echo "generated sh tools/check-generated.sh"
echo "reference Rscript tools/write-reference.R --check"
