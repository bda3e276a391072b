# shellcheck shell=bash
# Installs what ./dev needs. Each function is quick when nothing is missing.

export OPMETER_CACHE=${OPMETER_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/opmeter}
export ORT_DISABLE_TELEMETRY=1 HF_HUB_DISABLE_TELEMETRY=1 PIP_DISABLE_PIP_VERSION_CHECK=1
# With these, a clone in another folder finds the same objects in ccache.
export CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1

fail() {
  echo "dev: $*" >&2
  exit 2
}

listed() { grep -hvE '^(#|$)' "$@"; }

# need_system GROUP...: the Debian packages in requirements/GROUP.apt.
need_system() {
  local group package missing=()
  for group in "$@"; do
    for package in $(listed "requirements/$group.apt"); do
      # Node and Java often come from elsewhere, and Debian's would replace them.
      case $package in
        npm) command -v npm >/dev/null && continue ;;
        maven) command -v mvn >/dev/null && continue ;;
        default-jdk-headless) command -v javac >/dev/null && continue ;;
      esac
      [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
        missing+=("$package")
    done
  done
  [[ ${#missing[@]} -eq 0 || -n ${OPMETER_HAVE_PACKAGES:-} ]] && return

  local as_root=()
  [[ $EUID -eq 0 ]] || as_root=(sudo)
  [[ $EUID -eq 0 || -t 0 ]] || as_root+=(--non-interactive)
  if ! command -v apt-get >/dev/null || ! "${as_root[@]}" true 2>/dev/null; then
    fail "install these Debian packages, then run this again (with another system's equivalents," \
      "set OPMETER_HAVE_PACKAGES=1):"$'\n'"  ${missing[*]}"
  fi
  echo "dev: installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq
  local said
  said=$("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends "${missing[@]}" 2>&1) || fail "$said"
}

# need_python GROUP...: the packages in requirements/GROUP.txt, in .venv.
need_python() {
  local group
  [[ -x .venv/bin/pip ]] || python3 -m venv .venv
  for group in "$@"; do
    cmp -s "requirements/$group.txt" ".venv/installed-$group.txt" && continue
    echo "dev: installing Python packages for $group" >&2
    .venv/bin/pip install --quiet -r "requirements/$group.txt"
    cp "requirements/$group.txt" ".venv/installed-$group.txt"
  done
}

# need_web: the HTML report's packages with its linters, in web/node_modules.
need_web() {
  cmp -s web/package-lock.json web/node_modules/installed-lock.json && return
  echo "dev: installing the packages in web/package.json" >&2
  npm --prefix web ci --silent --ignore-scripts --no-audit --no-fund
  cp web/package-lock.json web/node_modules/installed-lock.json
}

# need_downloads NAME...: real models and runtimes, in the cache.
need_downloads() { .venv/bin/python scripts/download.py "$OPMETER_CACHE" "$@"; }

# need_hosts: runtimes for the programs that the tests record, and a second version of tokenizers.
need_hosts() {
  [[ -d $OPMETER_CACHE/node/node_modules/onnxruntime-node ]] ||
    npm install --silent --ignore-scripts --no-audit --prefix "$OPMETER_CACHE/node" onnxruntime-node@1.31.1
  [[ -d $OPMETER_CACHE/old-onnxruntime ]] ||
    .venv/bin/pip install --quiet --no-deps --target "$OPMETER_CACHE/old-onnxruntime" onnxruntime==1.21.0
  [[ -d $OPMETER_CACHE/new-tokenizers ]] ||
    .venv/bin/pip install --quiet --no-deps --target "$OPMETER_CACHE/new-tokenizers" tokenizers==1.0.1
}

# need_llama NAME...: builds of llama.cpp, in the cache.
need_llama() {
  need_python package
  .venv/bin/python scripts/build_llama.py "$OPMETER_CACHE" "$@"
}

# need_exporters: an environment with PyTorch, in the cache.
need_exporters() {
  local environment=$OPMETER_CACHE/export-environment
  if ! cat requirements/export*.txt | cmp -s - "$environment/installed.txt"; then
    echo "dev: installing Python packages for export" >&2
    python3 -m venv "$environment"
    "$environment/bin/pip" install --quiet --no-compile -r requirements/export.txt
    "$environment/bin/pip" install --quiet --no-compile --no-warn-conflicts --upgrade \
      --target "$environment/genai" -r requirements/export-genai.txt
    cat requirements/export*.txt >"$environment/installed.txt"
  fi
}

# need_decoders: real decoders, in the cache.
need_decoders() {
  need_llama fast
  need_exporters
  "$OPMETER_CACHE/export-environment/bin/python" scripts/export_decoders.py "$OPMETER_CACHE/models" \
    "$OPMETER_CACHE/llama/fast/llama_cpp/lib/llama-quantize"
}

# need_exports: the models and the samples of the optimize benchmark, in the cache.
need_exports() {
  need_system export
  need_exporters
  "$OPMETER_CACHE/export-environment/bin/python" scripts/export_models.py "$OPMETER_CACHE/models"
}

# need_unpacked PACKAGE: a Debian package's files, in the cache. Installing it would start a server.
need_unpacked() {
  local folder=$OPMETER_CACHE/$1
  [[ ! -d $folder/usr ]] || return 0
  echo "dev: unpacking $1" >&2
  mkdir -p "$folder"
  (cd "$folder" && apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$1" &&
    dpkg-deb --extract "$1"_*.deb . && rm "$1"_*.deb) ||
    fail "cannot get Debian's $1 package; try apt-get update"
}

# need_sshd: a server that the tests start on loopback. When root starts it, it needs a user and an
# empty folder for its unprivileged half.
need_sshd() {
  need_unpacked openssh-server
  [[ $EUID -eq 0 ]] || return 0
  mkdir -p /run/sshd
  id sshd >/dev/null 2>&1 || useradd --system --home-dir /run/sshd --shell /usr/sbin/nologin sshd
}

# need_conda FOLDER PACKAGE: one conda-forge package's own files, in the cache. Without micromamba, the
# tests that use the package skip by name, unless OPMETER_REQUIRE_CONDA is set, as it is in CI.
need_conda() {
  local folder=$OPMETER_CACHE/$1
  [[ ! -d $folder/include ]] || return 0
  if command -v micromamba >/dev/null; then
    echo "dev: installing $2" >&2
    CONDA_OVERRIDE_CUDA=12.9 micromamba create --yes --quiet --prefix "$folder" --override-channels \
      --channel conda-forge --no-deps "$2" >/dev/null && return
  fi
  [[ -z ${OPMETER_REQUIRE_CONDA:-} ]] || fail "cannot get $2 from conda-forge with micromamba"
  echo "dev: going on without $2, which needs micromamba and conda-forge" >&2
}
