#!/usr/bin/env bash
# Compiles what ships in apps for arm64 macOS. Zig has that system's headers, but for the signposts',
# whose double stands in.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

mkdir -p build/macos
find src/{base,app} src/runtimes/*/app src/runtimes/*/shims -name '*.cc' ! -name 'os_children_*' ! -name '*windows.cc' \
  ! -name os_atrace.cc ! -name os_ftrace.cc ! -name os_usdt.cc ! -name os_preload.cc -print0 |
  xargs -0 -P "$(nproc)" -I {} .venv/bin/python -m ziglang c++ -target aarch64-macos -std=c++20 \
    -fno-exceptions -fno-rtti -Wall -Wextra -Werror -Wno-missing-field-initializers \
    -Wno-nullability-completeness -Iinclude -Isrc -Itests/app/doubles \
    -DOPMETER_VERSION='"0"' -DOPMETER_PLUGIN_FILE='"plugin"' -c {} -o build/macos/last.o
