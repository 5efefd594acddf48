# shellcheck shell=bash
# Shared by the other scripts: installing what is missing, and building. All of it talks on
# standard error, so that a script's standard output is cohist's alone.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${COHIST_BUILD_DIR:-$root/build}
# shellcheck disable=SC2034  # for the scripts that source this
build_packages=(g++ cmake make libcli11-dev libfmt-dev nlohmann-json3-dev
  libpng-dev libjpeg-dev libtiff-dev libexpat1-dev zlib1g-dev libzstd-dev)

# Source files that are compiled as one, which shortens a clean build.
batch=-DCOHIST_BATCH=${COHIST_BATCH:-16}

# shellcheck disable=SC2034
test_requirements=('numpy>=2.2' pytest pandas pillow tifffile hist 'uhi[schema]>=1')
# shellcheck disable=SC2034
package_requirements=('nanobind>=3.1' pytest-xdist hypothesis 'dask[array]' distributed mplhep
  ml_dtypes astropy h5py polars pyarrow scikit-image scipy xarray zarr)

say() {
  echo "cohist: $*" >&2
}

# Installs those of the Debian packages that are missing. A package that is named after a command
# counts as present if that command is.
need_packages() {
  if ! command -v apt-get >/dev/null; then
    say "there is no apt-get, so these or their equivalents must be installed already: $*"
    return
  fi
  local package missing=() as_root=()
  for package; do
    command -v "$package" >/dev/null ||
      [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "installing with apt-get: ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  {
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
      apt-get install -y -qq --no-install-recommends "${missing[@]}"
  } </dev/null >&2 || say "that failed; going on in case they were installed some other way"
}

# Sets $python to an interpreter that has the pip requirements given, making one if need be.
need_python() {
  for python in python3 "$build/venv/bin/python"; do
    "$python" -m pip install --quiet --dry-run --no-index "$@" &>/dev/null && return
  done
  need_packages python3 python3-venv
  say "installing into $build/venv with pip: $*"
  python3 -m venv "$build/venv"
  "$python" -m pip install --quiet --disable-pip-version-check --no-compile "$@" >&2
}

# Sets $with_python to the CMake options that build the module for $python.
need_python_headers() {
  local headers
  headers=$("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')
  [[ -f $headers/Python.h ]] || need_packages python3-dev
  # shellcheck disable=SC2034
  with_python=(-DCOHIST_BUILD_PYTHON=ON
    "-DPython_EXECUTABLE=$("$python" -c 'import sys; print(sys.executable)')")
}

# Follows make's output: with one line on a terminal, and elsewhere with a line for each tenth.
show_progress() {
  local line percent shown=0
  while IFS= read -r line; do
    [[ $line =~ ^\[\ *([0-9]+)%\]\ (Building|Linking) ]] || continue
    percent=${BASH_REMATCH[1]}
    if [[ -t 2 ]]; then
      printf '\r\033[Kcohist: building, %3d%% %s' "$percent" "${line##*/}" >&2
      shown=1
    elif ((percent >= shown + 10)); then
      shown=$((percent / 10 * 10))
      say "building, $shown%"
    fi
  done
  [[ ! -t 2 || $shown == 0 ]] || printf '\r\033[K' >&2
}

# build_in DIRECTORY TARGET [CMAKE OPTION...]. The log is shown only if the build fails.
build_in() {
  local directory=$1 target=$2
  shift 2
  [[ -x $directory/cohist ]] || say "building in $directory, which takes a few minutes"
  mkdir -p "$directory"
  if ! { cmake -S "$root" -B "$directory" "$batch" "$@" &&
    cmake --build "$directory" --parallel "$(nproc)" --target "$target"; } \
    </dev/null 2>&1 | tee "$directory/build.log" | show_progress; then
    cat "$directory/build.log" >&2
    say "the build failed"
    return 1
  fi
}
