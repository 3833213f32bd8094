/* empty-hook COMMAND...: runs COMMAND with a BPF program on sys_enter that does nothing: the least that a tracer costs.
 */
#include "tests/system/workloads/workload.h"

#include <bpf/bpf.h>
#include <fcntl.h>

int main(int argc, char **argv)
{
	const struct bpf_insn return_zero[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K}, {.code = BPF_JMP | BPF_EXIT}};
	int program = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, "empty", "Dual MIT/GPL", return_zero, 2, NULL);
	int link = bpf_raw_tracepoint_open("sys_enter", program);

	/* The command inherits the link, and the hook goes when it exits. */
	REQUIRE(argc > 1 && link >= 0 && fcntl(link, F_SETFD, 0) == 0);
	execvp(argv[1], argv + 1);
	perror(argv[1]);
	return 1;
}
