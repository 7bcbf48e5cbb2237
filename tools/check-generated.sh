#!/bin/sh
# Fails if tools/document.sh would change anything, or warns.
set -eu
cd "$(dirname "$0")/.."
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT

cp -R DESCRIPTION NAMESPACE R inst man src "$copy"
log=$(sh tools/document.sh "$copy" 2>&1) && ! echo "$log" | grep -qi '^warning' || {
  echo "$log"
  exit 1
}
for generated in NAMESPACE man R/RcppExports.R src/RcppExports.cpp; do
  diff -ru "$generated" "$copy/$generated" || {
    echo "$generated is out of date: run sh tools/document.sh"
    exit 1
  }
done
