# shellcheck shell=bash disable=SC2034
# Environments from conda-forge that run on the oldest glibc, for scripts in the project's root.
glibc=2.28
conda=$PWD/build/dist/conda

conda_platform() {
    echo "linux-${1/x86_64/64}"
}

# conda_environment FOLDER ARGUMENT...: makes it, unless it was made with these arguments.
conda_environment() {
    local folder=$1
    shift
    [ "$(cat "$folder/made-with" 2>/dev/null)" != "$*" ] || return 0
    if ! command -v micromamba >/dev/null; then
        echo "$0: micromamba is not on PATH. It fetches the compiler and the libraries." >&2
        exit 1
    fi
    echo "Fetching from conda-forge: $*"
    rm -rf "$folder"
    CONDA_OVERRIDE_GLIBC=$glibc MAMBA_ROOT_PREFIX=$conda/cache micromamba create --yes --no-pyc \
        --override-channels --channel conda-forge --prefix "$folder" "$@" >/dev/null
    echo "$*" >"$folder/made-with"
}
