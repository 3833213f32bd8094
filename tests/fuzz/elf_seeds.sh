#!/bin/sh
# elf_seeds.sh FOLDER: fills it with small ELF files of each kind that the readers know, for the fuzzer to start from.
set -eu
mkdir -p "$1"
build() {
	name=$1 source=$2
	shift 2
	"$@" -O2 -D_GNU_SOURCE -iquote . -Iinclude -Wl,-z,noseparate-code "tests/system/workloads/$source" -o "$seeds/$name"
}
seeds=$1

build dwarf-5 named_code.c gcc -g
build dwarf-4-compressed named_code.c gcc -gdwarf-4 -gz
build debug-frame named_code.c clang -g -fno-asynchronous-unwind-tables
build markers marked.c gcc -pthread -s
build exceptions throws.cpp g++ -g1

objcopy --only-keep-debug --strip-debug "$seeds/dwarf-5" "$seeds/symbols"
xz -f "$seeds/symbols"
objcopy --strip-all --add-section .gnu_debugdata="$seeds/symbols.xz" "$seeds/dwarf-5" "$seeds/mini-debug"
rm "$seeds/symbols.xz"

# Of a Go program only the table is kept, as the whole would be too large to mutate well.
CGO_ENABLED=0 /usr/bin/go build -ldflags=-s -o "$seeds/go" tests/system/workloads/fares.go
objcopy --only-section .gopclntab --only-section .go.buildinfo --only-section .note.go.buildid "$seeds/go"
