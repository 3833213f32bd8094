/*
 * The folders where runs keep ID.socket and ID.state: /run/txprof for root's, /tmp/txprof-UID for another user's, or
 * $TXPROF_RUN_DIR for all.
 */
#pragma once

#include "formats/base/error.h"
#include "formats/base/memory.h"

#include <stdint.h>
#include <sys/un.h>

#define SOCKET_SUFFIX ".socket"
#define STATE_SUFFIX ".state"

struct run_place {
	int folder;
	uint32_t id;
};

typedef VEC(struct run_place) run_places;

/* Returns a descriptor of the caller's own folder, which is made if need be, and which nobody else can write to. */
int registry_open_own(struct error *err);

/* The runs in the folders that the caller may look in, by id. */
run_places registry_list(void);
void registry_list_clear(run_places *places);

struct run_file_name {
	char text[24];
};

struct run_file_name run_file_name(uint32_t id, const char *suffix);

/* The address of `name` in the folder that is open as `fd`, however long its path; with "", of `fd` itself. */
struct sockaddr_un address_through(int fd, const char *name);

/* Removes a run's files, if the caller may. */
void registry_remove(struct run_place place);
