#!/bin/sh
# promtool.sh FOLDER: put promtool, which judges our metrics in the tests, there.
# Installing its package would also start a Prometheus server, so the package is only unpacked.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
(cd "$scratch" && { apt-get -qq download promtool || apt-get -qq download prometheus; } 2>/dev/null) ||
  { echo "apt could not fetch promtool. Run \`sudo apt-get update\`, or put it in $1 yourself." >&2; exit 1; }
dpkg-deb --extract "$scratch"/*.deb "$scratch"
cp "$scratch/usr/bin/promtool" "$1"
