#!/bin/sh
# Runs the README's two commands in a bare Debian 12, made with debootstrap. Needs root.
#   sh tools/check-bare.sh [PATTERN]     the pattern goes to tools/test.sh
set -eu
checkout=$(cd "$(dirname "$0")/.." && pwd)
root=$(mktemp -d)
trap 'rm -rf --one-file-system "$root"' EXIT
chmod 755 "$root"

debootstrap --variant=minbase --include=ca-certificates bookworm "$root" >/dev/null
# It must reach the package registries as this machine does.
cp /etc/hosts /etc/resolv.conf "$root/etc"
cp -R /usr/local/share/ca-certificates "$root/usr/local/share"
# An object is taken from it only where the compiler and every header are the same.
mkdir -p "$root/root/.cache"
cp -R "$(ccache --get-config cache_dir)" "$root/root/.cache/ccache"
sh "$checkout/tools/copy-sources.sh" "$root/gpukernel"

# The mount ends with its namespace.
unshare --mount --pid --fork --mount-proc="$root/proc" chroot "$root" \
  env -i HOME=/root PATH=/usr/sbin:/usr/bin LANG=C.UTF-8 sh -ec '
    update-ca-certificates >/dev/null
    cd /gpukernel
    sh tools/demo.sh
    sh tools/test.sh "$0"' "${1:-.}"
