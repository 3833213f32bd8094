# The versions of HotSpot and Node that `make test-runtimes` adds to the installed ones.

RUNTIME_VERSIONS += openjdk=11 openjdk=21 openjdk=25 nodejs=18 nodejs=22 nodejs=24 nodejs=26
RUNTIME_TESTS += tests/system/test_virtual_machines.py
