# shellcheck shell=bash
# What the scripts share. Sourcing it moves to the top of the repository and sets $build.

set -euo pipefail

called_from=$PWD
build=$(realpath -m "${CW_BUILD_DIR:-$(dirname "${BASH_SOURCE[0]}")/../build}")
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Prints the files that must not need the driver, relative to src/. That is every file but those
# named here, so a new folder is under the layer check and the coverage floor from the start.
driver_free_files() {
    find src -name '*.[ch]' -printf '%P\n' | sort |
        grep -vE '^(python/|driver/|module/|exec/|job/(load/|save|[^/]*$)|debug/(checked|profiled)_launch\.[ch]$)'
}

say() { printf '%s\n' "$*" >&2; }
die() { say "$*" && exit 1; }
have() { command -v "$1" >/dev/null; }

# Runs a command, and shows its output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || { say "$output" && return 1; }
}

# Takes pairs of a program, a header or a path and the Debian package that has it. Installs the missing.
need() {
    local missing=() sudo=()
    while (($#)); do
        case $1 in
        *.h) cc -E -include "$1" - </dev/null &>/dev/null || missing+=("$2") ;;
        /*) [[ -e $1 ]] || missing+=("$2") ;;
        *) have "$1" || missing+=("$2") ;;
        esac
        shift 2
    done
    ((${#missing[@]})) || return 0

    have apt-get || die "Install these, here under their Debian names: ${missing[*]}"
    if ((EUID != 0)); then
        sudo=(sudo)
        [[ -t 0 ]] || sudo+=(--non-interactive)
        "${sudo[@]}" true || die "As root, run: apt-get install ${missing[*]}"
    fi
    say "Installing with apt: ${missing[*]}"

    # It waits for any other script that is installing, and fetches package lists only if it must.
    local install=("${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y
        --no-install-recommends -o DPkg::Lock::Timeout=900 "${missing[@]}")
    "${install[@]}" &>/dev/null && return
    quietly "${sudo[@]}" apt-get update || say "Going on with the package lists at hand."
    quietly "${install[@]}"
}

# Makes an environment in folder $1, of the packages that follow. Fails if nothing here can.
from_conda_forge() {
    local tool prefix=$1
    shift
    for tool in micromamba mamba conda; do
        have $tool || continue
        say "Installing from conda-forge into $prefix: $*"
        rm -rf "$prefix"
        quietly $tool create -y -p "$prefix" --override-channels -c conda-forge "$@" && return
        rm -rf "$prefix"
    done
    return 1
}

# Whether folder $1 has nvcc and the headers of CUDA 12 or later.
is_toolkit() {
    "$1/bin/nvcc" --version &>/dev/null &&
        grep -qsE '^#define CUDA_VERSION +(1[2-9]|[2-9][0-9])[0-9]{3}' \
            "$1"/{include,targets/*/include}/cuda.h
}

# Into $toolkit, with a host compiler of its own: nvcc refuses a GCC that is newer than it knows.
fetch_toolkit() {
    local driver # which refuses PTX from a newer toolkit than its own
    driver=$(nvidia-smi 2>/dev/null | sed -nE 's/.*CUDA [A-Z ]*Version: *([0-9.]+).*/\1/p') || true
    [[ $driver =~ ^1[2-9]\. ]] || driver=13.0
    from_conda_forge "$toolkit/env" cuda-nvcc cuda-nvtx-dev gxx "cuda-version>=12,<14,<=$driver" || return

    # A front that names that compiler, so that nobody has to activate the environment.
    mkdir -p "$toolkit/bin"
    ln -sfn env/targets "$toolkit/targets"
    printf '#!/usr/bin/env bash\nexec %q -ccbin %q "$@"\n' "$toolkit"/env/bin/{nvcc,g++} \
        >"$toolkit/bin/nvcc"
    chmod +x "$toolkit/bin/nvcc"
}

# Sets $toolkit, fetching one if need be.
find_toolkit() {
    local on_path=''
    have nvcc && on_path=$(dirname "$(dirname "$(realpath "$(command -v nvcc)")")")
    for toolkit in "$on_path" "${CUDA_HOME:-}" /usr/local/cuda /opt/cuda "$PWD/.cuda"; do
        [[ $toolkit ]] && is_toolkit "$toolkit" && return
    done
    fetch_toolkit && is_toolkit "$toolkit" && return
    die "No nvcc of CUDA 12 or later is in PATH, \$CUDA_HOME or /usr/local/cuda. Install the CUDA
toolkit (https://developer.nvidia.com/cuda-downloads), or install micromamba, mamba or conda and
run this again to get one from conda-forge."
}

# What the library and the command need, and any more pairs as for `need`.
need_for_library() {
    need gcc gcc stdio.h libc6-dev meson meson ninja ninja-build pkg-config pkg-config \
        libelf.h libelf-dev lz4.h liblz4-dev zstd.h libzstd-dev libiberty/ansidecl.h libiberty-dev \
        jansson.h libjansson-dev "$@"
}

# The same for the examples, the benchmarks and the tests.
# shellcheck disable=SC2120 # .ci/run passes more
need_for_extras() {
    need_for_library g++ g++ criterion/criterion.h libcriterion-dev png.h libpng-dev \
        /usr/bin/python3-config python3-dev pytest python3-pytest \
        /usr/lib/python3/dist-packages/numpy python3-numpy "$@"
}

# Gets what is missing and configures $build. The arguments go to Meson.
configure() {
    need_for_extras
    find_toolkit

    local sm options=(-Dtoolkit="$toolkit" -Dextras=enabled)
    sm=$(nvidia-smi --id=0 --query-gpu=compute_cap --format=csv,noheader 2>/dev/null) || true
    sm=${sm/./}
    if [[ $sm =~ ^[0-9]+$ ]] && ((sm >= 75)) &&
        [[ $("$toolkit/bin/nvcc" --list-gpu-code) == *"sm_$sm"* ]]; then
        options+=(-Dmodule_sm="$sm")
    fi
    [[ -f $build/meson-private/coredata.dat ]] && options+=(--reconfigure)
    quietly meson setup "$build" "${options[@]}" "$@"
}

# Prints the default targets of $build, but for the programs of the suites in $CW_TEST_WITHOUT.
wanted_targets() {
    local unwanted=${CW_TEST_WITHOUT:-}
    ninja -C "$build" -t query all meson-test-prereq |
        awk '/^  [a-z]+:/ { is_input = $1 == "input:" } /^    / && is_input { print $1 }' |
        grep -vE "^meson-test-prereq$|/test_(${unwanted// /|})$"
}

# Builds the targets that function $1 prints. The other arguments go to Meson. Holds a lock on the
# folder meanwhile, for scripts that run side by side.
build_listed() {
    mkdir -p "$build"
    exec 9<"$build"
    flock 9
    configure "${@:2}"
    say "Building in $build"
    local targets
    mapfile -t targets < <("$1")
    if [[ -t 2 ]]; then # a person is waiting, so show the progress
        ninja -C "$build" "${targets[@]}" >&2
    else
        quietly ninja -C "$build" "${targets[@]}"
    fi
    exec 9<&-
}

build_all() { build_listed wanted_targets "$@"; }

# Builds the command and any given targets in $unoptimized, where no call is inlined or made a jump.
# It has TSan, so that one build serves the stress test and the checks that only read the objects.
# shellcheck disable=SC2120 # scripts/sanitize passes targets
build_unoptimized() {
    unoptimized=$build-thread
    say "Building in $unoptimized"
    build=$unoptimized configure -Db_sanitize=thread -Doptimization=0 -Dc_args=-g1 &&
        quietly ninja -C "$unoptimized" src/cli/cuwright "$@"
}

# Sets $scratch to a folder outside the checkout, which goes when the script ends.
make_scratch() {
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
}

# Commits the tracked files, as they stand, to a new repository in $scratch, and sets $url.
make_repository() {
    mkdir "$scratch/repository"
    git ls-files -z | tar -c --null -T - --ignore-failed-read | tar -xC "$scratch/repository"
    local git=(git -C "$scratch/repository" -c user.name=test -c user.email=test@example.invalid)
    quietly "${git[@]}" init
    "${git[@]}" add --all --force
    quietly "${git[@]}" -c commit.gpgsign=false commit --no-verify -m Snapshot
    # shellcheck disable=SC2034 # for the caller
    url=file://$scratch/repository
}

# Makes the fake driver in $scratch/fake, and $scratch/fill.fatbin for the docs' first programs.
make_first_fixtures() {
    "$toolkit/bin/nvcc" -std=c++17 -fatbin '-gencode=arch=compute_90,code=[sm_90,compute_90]' \
        -gencode=arch=compute_75,code=compute_75 modules/fill.cu -o "$scratch/fill.fatbin"
    local folder flags=()
    for folder in "$toolkit"/{include,targets/*/include}; do flags+=(-idirafter "$folder"); done
    mkdir "$scratch/fake"
    cc -shared -fPIC -fvisibility=hidden -D_GNU_SOURCE -Iinclude -Isrc "${flags[@]}" \
        tests/fake/*.c -pthread -o "$scratch/fake/libcuda.so.1"
}

on_fake() { LD_LIBRARY_PATH=$scratch/fake${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} "$@"; }

# Fails unless the command succeeds, and prints just $1.
prints() {
    local said
    said=$("${@:2}") || die "${*:2} failed: $said"
    [[ $said == "$1" ]] || die "Expected \"$1\" from ${*:2}, not: $said"
}

# Prints the first block of code in page $1 whose tag is $2, or by default c.
first_program() {
    awk -v tag="${2:-c}" '/^```/ && inside { exit } inside; $0 == "```" tag { inside = 1 }' "$1"
}

# For a script whose only option is --keep DIR. Makes that folder and sets $keep, or leaves it empty.
take_keep() {
    keep=''
    (($#)) || return 0
    [[ $# == 2 && $1 == --keep ]] || die "usage: $0 [--keep DIR]"
    keep=$(cd "$called_from" && mkdir -p "$2" && realpath "$2")
}

# Copies to $keep/lib the libraries that these programs need, but for the C and C++ runtimes.
keep_libraries() {
    mkdir -p "$keep/lib"
    ldd "$@" | awk '$2 == "=>" && $1 !~ /^lib(c|m|dl|pthread|rt|anl|resolv|stdc\+\+|gcc_s)\.so/ {
        print $3 }' | sort -u | xargs cp -L -t "$keep/lib"
}
