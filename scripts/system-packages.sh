#!/bin/sh
# Install the named Debian packages when run as root; otherwise name the missing ones.
if ! command -v dpkg-query >/dev/null; then
    [ "$(uname)" = Linux ] && echo "This needs your system's equivalent of: $*" >&2
    exit 0
fi
missing=
for package in "$@"; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
done
[ -z "$missing" ] && exit 0
if [ "$(id -u)" = 0 ]; then
    export DEBIAN_FRONTEND=noninteractive
    apt-get update -qq
    # shellcheck disable=SC2086
    apt-get install -y -qq --no-install-recommends $missing >/dev/null && exit 0
fi
echo "Missing system packages. Install them with: sudo apt-get install$missing" >&2
