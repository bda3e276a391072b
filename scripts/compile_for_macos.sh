#!/usr/bin/env bash
# Compiles what ships in apps, and the agent, for arm64 macOS. Zig has that system's headers, but for
# the signposts', whose double stands in.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

mkdir -p build/macos/headers
ln -sfn /usr/include/{cereal,fmt} build/macos/headers
compiler=(.venv/bin/python -m ziglang c++ -target aarch64-macos -std=c++20 -g0 -Wall -Wextra -Werror
  -Wno-missing-field-initializers -Wno-nullability-completeness -Iinclude -Isrc -c)
sources() { find "$@" -name '*.cc' ! -name '*linux.cc' ! -name '*windows.cc'; }

sources src/{base,app} src/runtimes/*/{app,shims} | grep -vE 'os_(children|atrace|ftrace|usdt|preload)' |
  xargs -P "$(nproc)" -I {} "${compiler[@]}" -fno-exceptions -fno-rtti -Itests/app/doubles \
    -DOPMETER_VERSION='"0"' -DOPMETER_PLUGIN_FILE='"plugin"' {} -o build/macos/last.o

# As one unit, since most of its time goes to the same headers.
sources src/agent src/runtimes/*/agent src/base/os_children_* | sort |
  sed 's|.*|#include "../../&"|' >build/macos/agent.cc
"${compiler[@]}" -isystem build/macos/headers -DFMT_HEADER_ONLY build/macos/agent.cc -o build/macos/agent.o
