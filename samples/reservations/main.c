/* A small airline reservation server to try txprof on. It speaks HTTP on loopback, and prints its port. */
#include "reservations.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>

static const char usage[] =
	"usage: reservations [--port N] [--folder PATH] [--mode MODE] [--plant FAULT] [--delay MS]\n"
	"  --port N        on 127.0.0.1 (any free one)\n"
	"  --folder PATH   for the record file and the log (/var/tmp)\n"
	"  --mode MODE     threads: one for each connection (the default); loop: one event loop;\n"
	"                  pool: an event loop and workers, with the markers of txprof.h\n"
	"  --plant FAULT   sleep: one GET /flights in 50 sleeps; convoy: POST /book waits for a lock;\n"
	"                  cpu: one GET /fares in 50 computes; neighbour: GET /report holds up an event loop\n"
	"  --delay MS      how long the fault lasts each time (20)\n"
	"example: reservations --port 8080 --plant convoy\n";

static const char *const faults[] = {"none", "sleep", "convoy", "cpu", "neighbour", NULL};
static const char *const modes[] = {"threads", "loop", "pool", NULL};
static void (*const servers[])(int listener) = {serve_with_threads, serve_with_loop, serve_with_pool};

static int choice_option(const char *option, const char *text, const char *const *choices)
{
	for (int i = 0; choices[i]; i++)
		if (!strcmp(text, choices[i]))
			return i;
	errx(2, "%s cannot be '%s'; --help lists the choices", option, text);
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{"port", required_argument, NULL, 'p'},
		{"folder", required_argument, NULL, 'f'},
		{"mode", required_argument, NULL, 'm'},
		{"plant", required_argument, NULL, 'x'},
		{"delay", required_argument, NULL, 'd'},
		{"help", no_argument, NULL, 'h'},
		{0},
	};
	void (*serve)(int listener) = NULL;
	const char *folder = "/var/tmp";
	enum fault fault = FAULT_NONE;
	long port = 0, delay = 20;
	int option;

	while ((option = getopt_long(argc, argv, "h", options, NULL)) != -1 && option != 'h' && option != '?') {
		if (option == 'p')
			port = number_option("--port", optarg, 0, UINT16_MAX);
		else if (option == 'f')
			folder = optarg;
		else if (option == 'm')
			serve = servers[choice_option("--mode", optarg, modes)];
		else if (option == 'x')
			fault = choice_option("--plant", optarg, faults);
		else
			delay = number_option("--delay", optarg, 1, 60000);
	}
	if (option != -1 || optind != argc) {
		fputs(usage, option == 'h' ? stdout : stderr);
		return option == 'h' ? 0 : 2;
	}
	if (!serve)
		serve = fault == FAULT_NEIGHBOUR ? serve_with_loop : serve_with_threads;

	plant_fault(fault, delay);
	load_tables();
	open_bookings(folder);
	serve(listen_on(port));
}
