/* A body of code that frames lie in: an ELF file, the vDSO, the kernel, generated code, or a language's. */
#pragma once

#include "collectors/runtimes/runtime.h"
#include "formats/base/map.h"
#include "formats/elf/frame_rules.h"
#include "formats/tape/writer.h"

enum site_owner {
	OWNER_PENDING, /* its name is not back yet */
	OWNER_RUNTIME,
	OWNER_APPLICATION,
};

/* An address in a module that has been seen in a stack, with all that unwinding through it again needs. */
struct site {
	struct module *module;
	struct frame_rule *rule;	   /* NULL if there is none */
	const struct script_frame *script; /* its name, if a runtime gave it */
	uint64_t displacement;
	uint32_t frame; /* its id on the tape; 0 until it is written */
	uint8_t owner;
	bool returned_to;
	bool follows_call, follows_macro; /* both true where the code cannot be read */
};

struct module {
	unsigned references;
	enum module_kind kind;
	char *path;
	const char *name;     /* within `path` */
	const char *build_id; /* may be empty */
	bool runtime;
	const struct runtime *language; /* the runtime that recognised it, with its facts; or NULL */
	void *facts;
	struct image *image;	   /* NULL if there is no ELF file, or it was not found */
	struct frame_rules *rules; /* read when first needed */
	struct map sites;
	uint32_t id;		   /* on the tape; 0 until it is written */
	struct name_source *names; /* the naming thread's side of it, or NULL */
	uint32_t thread;	   /* in /proc, of a process that had it mapped; for its debug file */
	uint64_t unused_since;
	uint64_t used_in;  /* the latest stack that had a frame in it, as the set of modules counts them */
	bool closed;	   /* to spare descriptors; whoever needs its code again opens a new one */
	bool starved;	   /* it has no image because no descriptor was left */
	struct map *index; /* where the set of modules lists it, if `slot` is not NULL */
	struct module **slot;
};

/* Takes over `image`, which may be NULL. The result has no references. */
struct module *module_new(enum module_kind kind, const char *path, struct image *image);

static inline struct module *module_hold(struct module *module)
{
	module->references++;
	return module;
}

/* Takes NULL. The set of modules frees those that nothing holds, in its own time. */
static inline void module_release(struct module *module)
{
	if (module)
		module->references--;
}

/* The site at `position`: a file offset where there is an image, else the displacement. Valid until it is forgotten. */
struct site *module_site(struct module *module, uint64_t position, bool returned_to);

/* Drops the sites and the module's id, as when the tape's ids die. */
void module_forget(struct module *module);

/* Lets go of its image, with all that came from it. */
void module_close(struct module *module);

void module_free(struct module *module);
