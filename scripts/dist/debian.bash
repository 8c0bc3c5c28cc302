# shellcheck shell=bash
# Downloads from Debian 13 without root, and without touching this machine's own package lists.
debian_suite=trixie
debian_keyring=/usr/share/keyrings/debian-archive-keyring.gpg
debian_lists=$PWD/build/dist/apt

debian_apt() {
    apt-get -qq -o Dir::State="$debian_lists" -o Dir::State::status=/dev/null -o Dir::Cache="$debian_lists" \
        -o Dir::Etc::SourceList="$debian_lists/sources.list" -o Dir::Etc::SourceParts=/dev/null \
        -o APT::Sandbox::User="$(id -un)" -o Acquire::Languages=none "$@"
}

# debian_fetch FOLDER ARGUMENT...: runs apt-get with these arguments in FOLDER. apt checks the signatures.
debian_fetch() {
    if [ -z "${has_debian_lists:-}" ]; then
        mkdir -p "$debian_lists/lists/partial"
        printf "%s [signed-by=$debian_keyring] http://deb.debian.org/debian $debian_suite main\n" \
            deb deb-src >"$debian_lists/sources.list"
        debian_apt update
        has_debian_lists=yes
    fi
    mkdir -p "$1"
    (cd "$1" && debian_apt "${@:2}")
}
