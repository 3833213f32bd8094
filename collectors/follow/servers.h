/* The servers that listen on TCP ports, for --port and for the list that `txprof why` offers. */
#pragma once

#include "collectors/options/options.h"

struct server {
	uint32_t pid, port;
	uint64_t network; /* its namespace; 0 for txprof's own */
	char name[64];
};

typedef VEC(struct server) server_list;

/* Appends a row for each server and port. Those in txprof's namespace come first. */
void servers_list(server_list *out);

/* Adds the servers of each --port to the selected pids. */
int servers_select(struct run_options *options, struct error *err);
