# The versions of Go that `make test-runtimes` tries beside Debian's.

RUNTIME_VERSIONS += go=1.20 go=1.22 go=1.24 go=1.26
RUNTIME_TESTS += tests/system/test_go_builds.py
