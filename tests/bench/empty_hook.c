/* empty-hook TRACEPOINT,... COMMAND...: runs COMMAND under BPF programs that do nothing: the least a tracer costs. */
#include "tests/system/workloads/workload.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <string.h>

int main(int argc, char **argv)
{
	const struct bpf_insn return_zero[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K}, {.code = BPF_JMP | BPF_EXIT}};

	REQUIRE(argc > 2);
	for (const char *tracepoint; (tracepoint = strsep(&argv[1], ","));) {
		int program =
			bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, "empty", "Dual MIT/GPL", return_zero, 2, NULL);
		int link = bpf_raw_tracepoint_open(tracepoint, program);

		/* The command inherits the link, and the hook goes when it exits. */
		REQUIRE(link >= 0 && fcntl(link, F_SETFD, 0) == 0);
	}
	execvp(argv[2], argv + 2);
	perror(argv[2]);
	return 1;
}
