# shellcheck shell=bash
# What `dev` needs from the machine: packages, dependency sources, Wine and the tests' outside inputs.
# Every step does nothing when its result is already there.

build_packages=(
    ca-certificates git cmake ninja-build make dpkg-dev xz-utils bzip2 tcl
    clang-19 lld-19 llvm-19 mingw-w64-x86-64-dev g++-mingw-w64-x86-64-win32
    wine wine64
    wine64-preloader # without it about one start in 5,000 fails, when the heap lands where Wine must map a page
    libzycore-dev libzydis-dev
    libsqlite3-dev
    zlib1g-dev libcurl4-openssl-dev libminizip-dev
    libexpat1-dev libzstd-dev
    libcmocka-dev
)
test_packages=(
    clang-format-19 clang-tidy-19 libclang-rt-19-dev shellcheck
    sqlite3 unzip cabextract
    chromium fonts-dejavu-core golang-go
    gcc-mingw-w64-i686-win32 libc6-i386
)
# FOLDER=DEBIAN_SOURCE_PACKAGE: unpacked under build/sources for the Windows build.
source_packages=(
    zydis=zydis
    sqlite=sqlite3
    zlib=zlib
    zstd=libzstd
    expat=expat
    cmocka=cmocka
    lua=lua5.4
    tcc=tcc
)

: "${root:?}" "${build:?}"
export WINEPREFIX=$build/wine WINEDEBUG=${WINEDEBUG:--all} WINEDLLOVERRIDES="mscoree=;mshtml="
export LC_ALL=C.UTF-8 # Wine reads file names in the locale's encoding

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

install_packages() {
    local installed
    installed=$(dpkg-query -W -f '${db:Status-Status}\n' "$@" 2>/dev/null | grep -cx installed || true)
    [ "$installed" -lt $# ] || return 0
    echo "dev: installing Debian packages" >&2
    as_root apt-get update -qq >&2
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >&2
}

# private_apt TYPE ARGUMENTS...: runs apt-get on a private list of that type, deb-src or deb, for the mirror that the
# machine already uses. The binary packages are those for i386.
private_apt() {
    local type=$1 state=$build/sources/.apt-$1
    local options=(-qq -o "Dir::Etc::SourceList=$state/list" -o Dir::Etc::SourceParts=/dev/null
        -o "Dir::State::Lists=$state/lists" -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache=
        -o APT::Architecture=i386 -o APT::Architectures=i386 -o Acquire::Languages=none
        -o "APT::Sandbox::User=$(id -un)")
    shift
    if [ ! -f "$state/ready" ]; then
        mkdir -p "$state/lists/partial"
        [ -n "$(apt-get indextargets)" ] || as_root apt-get update -qq
        # shellcheck disable=SC2016 # apt expands these fields itself
        apt-get indextargets --format "$type"' $(REPO_URI) $(RELEASE) $(COMPONENT)' \
            'Identifier: Packages' 'Codename: bookworm' | sort -u >"$state/list"
        apt-get "${options[@]}" update
        touch "$state/ready"
    fi
    apt-get "${options[@]}" "$@"
}

# unpack_source FOLDER PACKAGE: with Debian's patches, which carry the security fixes.
unpack_source() {
    local folder=$build/sources/$1 work=$build/sources/.work
    [ ! -d "$folder" ] || return 0
    echo "dev: fetching the source of $2" >&2
    rm -rf "$work"
    mkdir -p "$work"
    (cd "$work" && private_apt deb-src source --download-only "$2" && dpkg-source --no-check -x ./*.dsc tree) >/dev/null
    if [ "$1" = sqlite ]; then
        make -s -C "$work/tree" -f Makefile.linux-gcc TOP=. BCC=clang-19 sqlite3.c >/dev/null 2>&1
    fi
    mv "$work/tree" "$folder"
    rm -rf "$work"
}

set_up_build() {
    local entry
    install_packages "${build_packages[@]}"
    for entry in "${source_packages[@]}"; do
        unpack_source "${entry%=*}" "${entry#*=}"
    done
    # Zydis needs only Zycore's headers.
    if [ ! -d "$build/sources/zycore" ]; then
        mkdir -p "$build/sources/zycore/include"
        cp -r /usr/include/Zycore "$build/sources/zycore/include/"
    fi
}

# set_up_cpython FOLDER VERSION: CPython as Microsoft's compiler built it, with its PDBs and Microsoft's own C runtime.
set_up_cpython() {
    local folder=$build/outside/$1 package
    if [ -d "$folder" ] || ! command -v micromamba >/dev/null; then
        return 0
    fi
    rm -rf "$folder.new"
    # The installer writes its prefix into the PDBs, which damages them: keep one such as a test input. The
    # damage depends on the prefix's length, so the prefix is fixed rather than that of this checkout.
    micromamba create -q -y -p "$folder.new" --relocate-prefix /opt/python --platform win-64 --always-copy \
        -c conda-forge "python=$2" >&2
    package=$(sed -n 's/.*"extracted_package_dir": "\(.*\)".*/\1/p' "$folder.new"/conda-meta/python-3*.json)
    [ "$1" != cpython ] || mv "$folder.new/python311.pdb" "$build/outside/damaged-python311.pdb"
    (cd "$package" && find . -name '*.pdb' -exec cp --remove-destination {} "$folder.new/{}" \;)
    mv "$folder.new" "$folder"
}

# Real .etl files with their expected values, from SONDE_ETL_CORPUS or a folder beside the project.
set_up_etl_corpus() {
    local folder=$build/outside/etl corpus=${SONDE_ETL_CORPUS:-$root/../shared/etl} archive stamp
    [ -d "$corpus" ] || return 0
    stamp=$(cd "$corpus" && find . -type f -exec cksum {} + | sort | cksum)
    [ "$stamp" != "$(cat "$folder/.stamp" 2>/dev/null)" ] || return 0
    rm -rf "$folder" "$folder.new"
    cp -r --no-preserve=mode "$corpus" "$folder.new"
    echo "$stamp" >"$folder.new/.stamp"
    for archive in "$folder.new"/*.zip; do
        case $archive in
        *.etl.zip) unzip -p "$archive" '*.etl' >"${archive%.zip}" ;; # its inner name may be anything
        *) unzip -qjo "$archive" '*.etl' -d "$folder.new" ;;
        esac
    done
    mv "$folder.new" "$folder"
}

# Node 24, and the npm packages that read the exports, speak MCP and check the browser code.
set_up_node_tools() {
    local node=$build/outside/node tools=$build/outside/npm
    if [ ! -x "$node/bin/node" ]; then
        command -v micromamba >/dev/null || return 0
        micromamba create -q -y -p "$node" -c conda-forge nodejs=24 >&2
    fi
    if cmp -s "$root/tests/support/outside/package-lock.json" "$tools/package-lock.json"; then
        return 0
    fi
    rm -rf "$tools" "$tools.new"
    mkdir "$tools.new"
    cp "$root"/tests/support/outside/package*.json "$tools.new"
    (cd "$tools.new" && PATH=$node/bin:$PATH npm ci --ignore-scripts --no-audit --no-fund --loglevel=error >&2)
    mv "$tools.new" "$tools"
}

# Two binaries with PDBs that Microsoft's compiler and C++ library made, from the npm package node-pty.
set_up_node_pty() {
    local folder=$build/outside/node-pty node=$build/outside/node
    [ ! -d "$folder" ] && [ -x "$node/bin/node" ] || return 0
    rm -rf "$folder.new"
    mkdir "$folder.new"
    (
        cd "$folder.new" || exit
        PATH=$node/bin:$PATH npm pack --ignore-scripts --loglevel=error node-pty@1.1.0 &&
            sha256sum --check --quiet <<<"c7517f19083ddcb05f276904680eb2b11a6b5ecab778b8e4e5685a6d645b3f60  node-pty-1.1.0.tgz" &&
            tar -xzf node-pty-1.1.0.tgz --strip-components=3 package/prebuilds/win32-x64/{winpty.dll,winpty.pdb,pty.node,pty.pdb} &&
            rm node-pty-1.1.0.tgz
    ) >&2
    mv "$folder.new" "$folder"
}

# The headers of LLVM's C++ library, for a test program. Installing them would replace the machine's libunwind.
set_up_libcxx() {
    local folder=$build/outside/libcxx
    [ ! -d "$folder" ] || return 0
    rm -rf "$folder.new"
    mkdir "$folder.new"
    [ -n "$(apt-get indextargets)" ] || as_root apt-get update -qq
    (cd "$folder.new" && apt-get -qq -o "APT::Sandbox::User=$(id -un)" download libc++-19-dev && dpkg -x ./*.deb .) >&2
    mv "$folder.new/usr/lib/llvm-19/include/c++/v1" "$folder"
    rm -rf "$folder.new"
}

# Wine's 32-bit half, unpacked and not installed: that would add a hundred i386 packages to the machine, and upgrade
# their amd64 twins. Console programs need none of them but the C library.
set_up_wine32() {
    local folder=$build/outside/wine32 version package
    version=$(dpkg-query -W -f '${Version}' wine64)
    [ "$version" != "$(cat "$folder/version" 2>/dev/null)" ] || return 0
    echo "dev: fetching Wine's 32-bit half" >&2
    rm -rf "$folder" "$folder.new"
    mkdir "$folder.new"
    (cd "$folder.new" && private_apt deb download {wine32,wine32-preloader,libwine}="$version") >&2
    for package in "$folder.new"/*.deb; do
        dpkg -x "$package" "$folder.new"
        rm "$package"
    done
    # The 64-bit loader looks for the 32-bit one beside its own file, so the tests run a copy of it.
    cp -P /usr/lib/wine/wine64* "$folder.new/usr/lib/wine/"
    ln -s /usr/lib/x86_64-linux-gnu "$folder.new/usr/lib/"
    ln -sf /usr/share/wine/wine.inf "$folder.new/usr/share/wine/"
    cp /usr/lib/x86_64-linux-gnu/wine/i386-windows/zlib1.dll "$folder.new"/usr/lib/i386-linux-gnu/wine/i386-windows/
    # shellcheck disable=SC2016 # the script expands them
    printf '#!/bin/sh\nexec "${0%%/*}/usr/lib/wine/wine64" "$@"\n' >"$folder.new/wine"
    chmod +x "$folder.new/wine"
    echo "$version" >"$folder.new/version"
    mv "$folder.new" "$folder"
}

set_up_actionlint() {
    local folder=$build/outside/actionlint
    if [ ! -x "$folder/bin/actionlint" ] && command -v micromamba >/dev/null; then
        micromamba create -q -y -p "$folder" -c conda-forge actionlint=1.7.12 >&2
    fi
}

set_up_lua_checker() {
    local folder=$build/outside/luals
    if [ ! -x "$folder/bin/lua-language-server" ] && command -v micromamba >/dev/null; then
        micromamba create -q -y -p "$folder" -c conda-forge lua-language-server=3.17.1 >&2
    fi
}

set_up_tests() {
    install_packages "${test_packages[@]}"
    mkdir -p "$build/outside"
    set_up_cpython cpython 3.11.9
    set_up_cpython cpython-3.13 3.13.1
    set_up_etl_corpus
    set_up_libcxx
    set_up_node_tools
    set_up_node_pty
    set_up_wine32
}

# Once the tests are set up. The prefix may be older than that, so it gets its 32-bit DLLs here.
allow_32_bit_programs() {
    local folder=$build/outside/wine32 system=$WINEPREFIX/drive_c/windows/syswow64
    [ -d "$folder" ] || return 0
    export PATH=$folder:$PATH WINEDLLPATH=$folder/usr/lib/i386-linux-gnu/wine
    if [ ! -e "$system/ntdll.dll" ]; then
        mkdir -p "$system"
        ln -sf "$WINEDLLPATH"/i386-windows/* "$system/"
    fi
}

# Wine's background processes inherit the handles of whatever starts them and would hold a caller's
# pipes open, so they are started here, on /dev/null, and linger for the commands that follow.
start_wine() {
    mkdir -p "$WINEPREFIX"
    if wineserver -p120 </dev/null >/dev/null 2>&1; then
        wine cmd /c exit </dev/null >/dev/null 2>&1
    fi
    allow_32_bit_programs
}
