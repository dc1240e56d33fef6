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

LIBRARIES=(mql publish)

header_of() {
    if [[ $1 == mql ]]; then echo mql.h; else echo "mantis-$1.h"; fi
}

# declared_in_header LIBRARY
declared_in_header() {
    cc -E -P "$prefix/include/$(header_of "$1")" | grep -oE '\b(mql|mantis)_[a-z0-9_]+\(' |
        tr -d '(' | sort -u
}

# A program that refers to every function, and so links only if the library and its flags are whole.
write_user_program() {
    echo "#include <$(header_of "$1")>"
    echo 'void (*functions[])(void) = {'
    declared_in_header "$1" | sed 's/.*/(void (*)(void))&,/'
    echo '};'
    echo 'int main(void) { return !functions[0]; }'
}

# build_user_program LIBRARY [PKGCONF_OPTION...]
build_user_program() {
    local flags
    read -ra flags <<<"$MANTIS_TEST_CFLAGS $(pkgconf --cflags --libs "$@")"
    write_user_program "$1" >user.c
    cc -o user user.c "${flags[@]}"
}

@test "the installed programs run as a pipeline" {
    echo '{"a":1}' >in
    PATH=$prefix/bin mantis-source file in | PATH=$prefix/bin mantis-stage filter 'a == 1' |
        PATH=$prefix/bin mql 'select a as b' | PATH=$prefix/bin mantis-sink >out
    [ "$(<out)" = '{"b":1}' ]
}

@test "the installed client finds the other programs, whatever PATH says" {
    echo "mantis-source synthetic --count 5 | mql --workers 2 'select count(*) as n'" >job
    [ "$(PATH=/absent "$prefix/bin/mantis" run --quiet job)" = '{"n":5}' ]
}

@test "each manual page is installed in its section" {
    for page in "$BATS_TEST_DIRNAME"/../man/*.[1357]; do
        cmp "$page" "$prefix/share/man/man${page##*.}/${page##*/}"
    done
}

@test "each program's completion is installed where bash and zsh look for it" {
    for program in "$prefix"/bin/*; do
        name=${program##*/}
        bash -c 'source "$1" && complete -p "$2"' - "$prefix/share/bash-completion/completions/$name" "$name"
        head -n 1 "$prefix/share/zsh/site-functions/_mantis" | grep -E "^#compdef.* $name( |$)"
    done
}

@test "the guides are installed, with the examples and deployment files that they name" {
    for path in docs/operating.md examples deploy/{Containerfile,kubernetes}; do
        diff -r "$BATS_TEST_DIRNAME/../$path" "$prefix/share/doc/mantis/$path"
    done
    [ -x "$prefix/share/doc/mantis/examples/word-count" ]
    [ ! -x "$prefix/share/doc/mantis/README.md" ]
}

@test "each link in an installed guide leads to an installed file" {
    cd "$prefix/share/doc/mantis"
    grep -F '| mql(7) |' README.md
    grep -F "| $prefix/share/mantis/openapi.yaml |" README.md
    mapfile -t links < <(grep -oP '\]\(\K(?!https?:)[^)#]+' ./*.md docs/*.md)
    ((${#links[@]} > 0))
    for link in "${links[@]}"; do
        ls -d "$(dirname "${link%%:*}")/${link#*:}"
    done
}

@test "the installed units and Nomad job name the programs where they are" {
    cd "$prefix/share/doc/mantis/deploy"
    grep -F "ExecStart=$prefix/bin/mantis-master " systemd/mantis-master.service
    grep -F "ExecStart=$prefix/bin/mantis-agent " systemd/mantis-agent.service
    grep -F "\"$prefix/bin/mantis-agent\"" nomad/mantis.nomad.hcl
}

@test "each installed header compiles on its own, as strict C" {
    for header in mql.h mantis-call.h mantis-codec.h mantis-publish.h; do
        cc -std=c17 -pedantic -Wall -Wextra -Werror -fsyntax-only -I"$prefix/include" -x c - \
            <<<"#include <$header>"
    done
}

@test "each library, shared or static, exports its header's functions and nothing else" {
    for name in "${LIBRARIES[@]}"; do
        declared_in_header "$name" >declared
        [ -s declared ]
        exported --dynamic "$prefix/lib/lib$name.so.0" | diff declared -
        exported "$prefix/lib/lib$name.a" | diff declared -
    done
}

@test "pkg-config knows each library by both names, at the programs' version" {
    for name in "${LIBRARIES[@]}"; do
        [[ $(mql --version) == *" $(pkgconf --modversion "$name")"* ]]
        [ "$(pkgconf --libs "lib$name")" = "$(pkgconf --libs "$name")" ]
    done
}

@test "a program links with a shared library, and asks for it by its soname" {
    for name in "${LIBRARIES[@]}"; do
        build_user_program "$name"
        readelf --dynamic user | grep -F "[lib$name.so.0]"
        LD_LIBRARY_PATH=$prefix/lib ./user
    done
}

@test "a program links with a static library" {
    for name in "${LIBRARIES[@]}"; do
        cp "$prefix/lib/lib$name.a" .
        build_user_program "$name" --static --define-variable=libdir="$PWD"
        ./user
    done
}

@test "one program links with both static libraries" {
    cp "$prefix"/lib/lib{mql,publish}.a .
    write_user_program mql >user.c
    read -ra flags <<<"$MANTIS_TEST_CFLAGS $(pkgconf --static --libs-only-l mql publish)"
    cc -o user user.c -I"$prefix/include" -L. -u mantis_publish "${flags[@]}" -pthread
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
    [ -z "$(find prefix -name mantis)" ]
}
