# shellcheck shell=bash disable=SC2154
# What make-dist cannot take from conda-forge. Each part goes into $libraries, and leaves a note for bundle.py in
# $libraries/from-source/NAME/. The sources are the makers' own, without Debian's patches.
source scripts/dist/debian.bash
downloads=$out/downloads

# unpack PATTERN APT-ARGUMENT...: unpacks that download into an empty folder, goes there, and sets $archive.
unpack() {
    if ! compgen -G "$downloads/$1" >/dev/null; then
        if ! command -v apt-get >/dev/null || [ ! -f $debian_keyring ]; then
            echo "make-dist: Debian $debian_suite's $1 is needed. Put it in $downloads, or install apt and" \
                "debian-archive-keyring to have it fetched." >&2
            exit 1
        fi
        debian_fetch "$downloads" "${@:2}"
    fi
    archive=$(compgen -G "$downloads/$1" | grep -v '\.asc$' | sort --version-sort | tail -1)
    rm -rf "$work/source" && mkdir -p "$work/source" && cd "$work/source" || exit
    cmake -E tar xf "$archive"
}

unpack_source() {
    unpack "$1_*.orig.tar.*" source --download-only "$1"
    cd "$1"* || exit
}

configure() {
    CFLAGS="-O2 -fstack-protector-strong -ffile-prefix-map=$conda=" CPPFLAGS="-I$libraries/include" \
        LDFLAGS="$LDFLAGS -L$libraries/lib" CXX=false \
        ./configure --build="$(uname -m)-conda-linux-gnu" --host="$triple" --prefix="$nowhere" \
        --disable-dependency-tracking "$@"
}

install_from() {
    make -C "$1" --jobs="$CMAKE_BUILD_PARALLEL_LEVEL" install DESTDIR="$work/source/installed"
}

# note NAME LICENCE HOME LICENCE-FILE...: moves what has been installed to $libraries.
note() {
    local notes=$libraries/from-source/$1 version=${archive##*/}
    version=${version#*_}
    mkdir -p "$notes/licences"
    cp "${@:4}" "$notes/licences"
    (cd "$work/source/installed$nowhere" && find . ! -type d) >"$notes/files"
    cp -a "$work/source/installed$nowhere/." "$libraries"
    echo "$1 ${version%%[+_-]*} (from Debian's ${archive##*/}), $2, $3" >"$notes/about"
}

# conda-forge's needs Qt, and readline, whose GPL does not go with gnuplot's licence.
build_gnuplot() {
    local headers=("$libraries"/include/{cairo,pango-1.0,harfbuzz} "$glib"/{include/glib-2.0,lib/glib-2.0/include})
    local includes=${headers[*]/#/-I}
    local links="-lpangocairo-1.0 -lpango-1.0 -lcairo -l:libgobject-2.0.so.0 -l:libglib-2.0.so.0 -liconv"
    local place=$work/source/installed$nowhere/lib/gnuplot
    unpack_source gnuplot
    configure --without-{x,qt,gd,lua,latex,libcerf,readline,tektronix} --disable-{wxwidgets,plugins} \
        {CAIROPANGO,CAIROPDF,CAIROEPS}_{CFLAGS="$includes",LIBS="$links"} --no-create
    # Debian has removed folders for other systems, so not every makefile can be written.
    ./config.status config.h src/Makefile
    LD_RUN_PATH=\$ORIGIN/.. make -C src --jobs="$CMAKE_BUILD_PARALLEL_LEVEL" timestamp.h gnuplot CXXLD="$CC"
    install -D src/gnuplot "$place/gnuplot.bin"
    note gnuplot Gnuplot http://www.gnuplot.info Copyright
}

build_dejavu() {
    unpack 'fonts-dejavu-core_*.deb' download fonts-dejavu-core
    cmake -E tar xf data.tar.*
    install -D -m 644 usr/share/fonts/truetype/dejavu/DejaVuSans.ttf "installed$nowhere/lib/gnuplot/DejaVuSans.ttf"
    note dejavu Bitstream-Vera https://dejavu-fonts.github.io usr/share/doc/fonts-dejavu-core/copyright
}

build_jansson() {
    unpack_source jansson
    # It overwrites CMake's flags for the linker.
    CFLAGS=$LDFLAGS cmake -B made -DCMAKE_BUILD_TYPE=Release -DCMAKE_POLICY_VERSION_MINIMUM=3.5 -DCMAKE_INSTALL_PREFIX="$nowhere" \
        "${cross[@]/#/-D}" -DJANSSON_{BUILD_SHARED_LIBS=ON,BUILD_DOCS=OFF,EXAMPLES=OFF,WITHOUT_TESTS=ON}
    install_from made
    note jansson MIT https://github.com/akheron/jansson LICENSE
}

build_libmicrohttpd() {
    unpack_source libmicrohttpd
    # A cross-build cannot try eventfd.
    configure --disable-{static,https,doc,examples,tools,curl} --enable-{epoll,itc=eventfd} mhd_cv_eventfd_usable=yes
    install_from .
    note libmicrohttpd LGPL-2.1-or-later https://www.gnu.org/software/libmicrohttpd/ COPYING
}

build_elfutils() {
    unpack_source elfutils
    configure --disable-{debuginfod,libdebuginfod,nls,demangler} --with-{zlib,bzlib,lzma,zstd}
    for part in lib libelf libcpu backends libebl libdwelf libdwfl libdw; do
        LD_RUN_PATH=\$ORIGIN install_from $part
    done
    install -m 644 version.h "$work/source/installed$nowhere/include/elfutils"
    note elfutils 'LGPL-3.0-or-later OR GPL-2.0-or-later' https://sourceware.org/elfutils/ COPYING*
}

# from_source NAME...: builds those that are not there yet.
from_source() {
    local name status
    for name in "$@"; do
        [ ! -f "$libraries/from-source/$name/about" ] || continue
        echo "Building $name"
        # Inside a condition, a subshell would go on after a failure.
        set +e
        (set -e && "build_$name") >"$work/$name.log" 2>&1
        status=$?
        set -e
        if [ $status != 0 ]; then
            tail -20 "$work/$name.log" >&2
            echo "make-dist: could not build $name; see $work/$name.log" >&2
            exit 1
        fi
    done
}
