#!/bin/sh
# Copies the working tree to a new folder, without what git ignores.
#   sh tools/copy-sources.sh FOLDER
set -eu
mkdir -p "$1"
cd "$(dirname "$0")/.."
git ls-files -z --cached --others --exclude-standard |
  tar --create --null --ignore-failed-read --files-from - | tar --extract --directory "$1"
