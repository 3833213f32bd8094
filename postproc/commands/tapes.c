/* What the commands that read tapes share: opening them, and warning of their faults. */
#include "postproc/commands/command.h"

#include <errno.h>
#include <stdarg.h>
#include <sys/resource.h>

void print_warning(const char *format, ...)
{
	struct error warning = {0};
	va_list values;

	va_start(values, format);
	vsnprintf(warning.cause, sizeof warning.cause, format, values);
	va_end(values);
	error_print(&warning, PROGRAM);
}

/* Every volume stays open, so that one which a flight recorder deletes between passes still reads the same. */
static void allow_many_files(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

static int apply_debug_files(const struct arguments *arguments, struct replay *replay, struct error *err)
{
	struct debug_directories *directories = debug_directories_new();
	int result = 0;

	vec_for_each (path, &arguments->debug_directories)
		result = result ?: debug_directories_add(directories, *path, err);
	if (result == 0 && !catalog_apply_debug_files(&replay->catalog, directories))
		print_warning("no file under --debug-dir has the build-id of a module on the tape, so no name changes");
	debug_directories_free(directories);
	return result;
}

/* A power cut can leave a volume with nothing in it, which must not cost the user the others. */
static int add_volumes(const struct arguments *arguments, struct replay *replay, bool baseline, struct error *err)
{
	const argument_list *paths = baseline ? &arguments->baselines : &arguments->tapes;
	size_t empty = 0;

	vec_for_each (path, paths) {
		int result = replay_add(replay, *path, baseline, err);

		if (result < 0 && (result != -ENODATA || ++empty == paths->count))
			return result;
		*err = (struct error){0};
	}
	return 0;
}

int load_tapes(struct arguments *arguments, struct replay *replay, struct error *err)
{
	allow_many_files();
	replay->catalog.routes = &arguments->routes;

	int result = add_volumes(arguments, replay, false, err) ?: add_volumes(arguments, replay, true, err);
	if (result == 0 && arguments->debug_directories.count)
		result = apply_debug_files(arguments, replay, err);
	return result ?: replay_prepare(replay, err);
}

static void warn_of_fault(__attribute__((unused)) void *hearer, const char *text)
{
	print_warning("%s", text);
}

int warn_of_faults(const struct replay *replay)
{
	replay_describe_faults(replay, warn_of_fault, NULL);
	vec_for_each (volume, &replay->volumes)
		if (!volume_is_whole(volume))
			return STATUS_DAMAGED;
	return replay->empty.count ? STATUS_DAMAGED : STATUS_DONE;
}
