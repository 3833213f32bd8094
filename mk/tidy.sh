#!/bin/sh
# tidy.sh FILE FLAG...: runs clang-tidy on one file, and prints only if it finds something.
# The analyzer's budget a function is a tenth of its default, which keeps the whole tree to a couple of minutes.
file=$1
shift
output=$(clang-tidy --quiet "$file" -- "$@" -Xclang -analyzer-config -Xclang max-nodes=20000 2>&1) && exit 0
echo "$output"
exit 1
