#!/usr/bin/env bats
# make install and make uninstall, on the build under test.

make_here() {
    make -C "$BATS_TEST_DIRNAME/.." BUILD="$MANTIS_BUILD" BIN="$(dirname "$(command -v mql)")" "$@"
}

setup_file() {
    export prefix=$BATS_FILE_TMPDIR/prefix
    export PKG_CONFIG_PATH=$prefix/lib/pkgconfig
    make_here install PREFIX="$prefix"
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

# exported NM_ARGUMENT...
exported() {
    nm --defined-only --extern-only --format=posix "$@" | grep -v ':$' | cut -d ' ' -f 1 | sort
}

declared_in_header() {
    cc -E -P "$prefix/include/mql.h" | grep -oE '\bmql_[a-z0-9_]+\(' | tr -d '(' | sort -u
}

# A program that refers to every function, and so links only if the library and its flags are whole.
write_user_program() {
    echo '#include <mql.h>'
    echo 'void (*functions[])(void) = {'
    declared_in_header | sed 's/.*/(void (*)(void))&,/'
    echo '};'
    echo 'int main(void) { return !functions[0]; }'
}

# build_user_program PKGCONF_ARGUMENT...
build_user_program() {
    local flags
    read -ra flags <<<"$MANTIS_TEST_CFLAGS $(pkgconf --cflags --libs "$@")"
    write_user_program >user.c
    cc -o user user.c "${flags[@]}"
}

@test "the installed programs run as a pipeline" {
    echo '{"a":1}' >in
    PATH=$prefix/bin mantis-source file in | PATH=$prefix/bin mantis-stage filter 'a == 1' |
        PATH=$prefix/bin mql 'select a as b' | PATH=$prefix/bin mantis-sink >out
    [ "$(<out)" = '{"b":1}' ]
}

@test "each manual page is installed in its section" {
    for page in "$BATS_TEST_DIRNAME"/../man/*.[1357]; do
        cmp "$page" "$prefix/share/man/man${page##*.}/${page##*/}"
    done
}

@test "each installed header compiles on its own, as strict C" {
    for header in mql.h mantis-call.h; do
        cc -std=c17 -pedantic -Wall -Wextra -Werror -fsyntax-only -I"$prefix/include" -x c - \
            <<<"#include <$header>"
    done
}

@test "both libraries export the header's functions and nothing else" {
    declared_in_header >declared
    [ -s declared ]
    exported --dynamic "$prefix/lib/libmql.so.0" | diff declared -
    exported "$prefix/lib/libmql.a" | diff declared -
}

@test "pkg-config knows the library by both names, at the programs' version" {
    [[ $(mql --version) == *" $(pkgconf --modversion mql)"* ]]
    [ "$(pkgconf --libs libmql)" = "$(pkgconf --libs mql)" ]
}

@test "a program links with the shared library, and asks for it by its soname" {
    build_user_program mql
    readelf --dynamic user | grep -F '[libmql.so.0]'
    LD_LIBRARY_PATH=$prefix/lib ./user
}

@test "a program links with the static library" {
    cp "$prefix/lib/libmql.a" .
    build_user_program --static --define-variable=libdir="$PWD" mql
    ./user
}

@test "DESTDIR stages the same files, and appears in none" {
    make_here install DESTDIR="$PWD/staged tree" PREFIX=/opt/mantis
    diff <(cd "$prefix" && find . | sort) <(cd "staged tree/opt/mantis" && find . | sort)
    grep -x prefix=/opt/mantis "staged tree/opt/mantis/lib/pkgconfig/mql.pc"
    run grep -rlF "staged tree" "staged tree"
    [ "$status" -eq 1 ]
}

@test "uninstall removes all that install made, and nothing else" {
    make_here install PREFIX="$PWD/prefix"
    touch prefix/bin/other
    make_here uninstall PREFIX="$PWD/prefix"
    [ "$(find prefix ! -type d)" = prefix/bin/other ]
}
