/* Fetches debug files from the servers in DEBUGINFOD_URLS. */
#pragma once

/* Returns a descriptor for the debug file with that build-id, or a negative errno. It may wait on the network. */
int debuginfod_open(const char *build_id);
