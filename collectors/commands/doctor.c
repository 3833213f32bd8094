/* txprof doctor: says what works on this machine, and how to mend what does not. */
#include "collectors/commands/arguments.h"
#include "collectors/commands/commands.h"
#include "collectors/commands/messages.h"
#include "collectors/doctor/trials.h"

static const char help[] =
	"usage: txprof doctor\n\n"
	"Checks the kernel, your privileges, limits and namespaces, then tries each analysis on a process of\n"
	"its own. The exit status is 1 if anything is marked FAILED. Run it as you would run txprof.\n\n"
	"Example:\n"
	"  sudo txprof doctor\n";

/* Returns whether any is broken. */
static bool print_findings(const char *heading, void (*look)(findings *found))
{
	static const char *const verdicts[] = {
		[VERDICT_OK] = "ok", [VERDICT_LIMITED] = "limited", [VERDICT_BROKEN] = "FAILED"};
	findings found = {0};
	bool broken = false;

	puts(heading);
	fflush(stdout);
	look(&found);
	vec_for_each (finding, &found) {
		print_line("  %-8s %-13s %s", verdicts[finding->verdict], finding->subject, finding->text);
		if (finding->remedy[0])
			print_line("  %-22s remedy: %s", "", finding->remedy);
		broken |= finding->verdict == VERDICT_BROKEN;
	}
	free(found.items);
	return broken;
}

int command_doctor(int argc, char **argv)
{
	struct error err;
	uint32_t id = 0;
	int result = parse_arguments(&(struct command_syntax){.help = help}, argc, argv, &id, NULL, &err);

	if (result <= 0)
		return result ? error_print(&err, PROGRAM) : STATUS_DONE;

	bool broken = print_findings("This machine:", check_machine);
	broken |= print_findings("\nAnalyses:", try_analyses);
	return broken ? STATUS_FAILED : STATUS_DONE;
}
