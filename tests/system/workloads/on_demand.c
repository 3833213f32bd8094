/*
 * Does an exact amount of work for each line of input, and answers "done" and a figure:
 *   calls N   makes N getppid calls       forks N   starts N processes that exit at once, one after another
 *   burn N    uses N ms of CPU in `busy`, and gives the nanoseconds
 *   spin      uses CPU in `busy` until the next line comes, and gives the nanoseconds
 */
#include "workload.h"

#include <poll.h>
#include <string.h>
#include <sys/wait.h>

static NAMED uint64_t busy(uint64_t ns)
{
	return burn_cpu(ns);
}

static uint64_t spin_until_input(void)
{
	uint64_t used = 0;

	while (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) == 0)
		used += busy(5 * NS_PER_MS);
	REQUIRE(await_line());
	return used;
}

static void fork_once(void)
{
	pid_t child = fork();

	if (child == 0)
		_exit(0);
	REQUIRE(child > 0 && waitpid(child, NULL, 0) == child);
}

static uint64_t obey(const char *line)
{
	uint64_t count = strtoull(line + strcspn(line, " "), NULL, 10);

	if (strncmp(line, "spin", 4) == 0)
		return spin_until_input();
	if (strncmp(line, "burn", 4) == 0)
		return busy(count * NS_PER_MS);
	for (uint64_t i = 0; i < count; i++) {
		if (strncmp(line, "forks", 5) == 0)
			fork_once();
		else
			getppid();
	}
	return count;
}

int main(void)
{
	char line[64];

	setvbuf(stdin, NULL, _IONBF, 0);
	announce("ready");
	while (fgets(line, sizeof line, stdin)) {
		snprintf(line, sizeof line, "done %" PRIu64, obey(line));
		announce(line);
	}
	return 0;
}
