/* Looks one address up in kallsyms. It is attached to nothing: the collector runs it. */
#include "bpf/abi/kernel_symbol.h"

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct kernel_symbol_query query;

SEC("syscall")
int look_up(void)
{
	static const char format[] = "%pS";

	return bpf_snprintf(query.text, sizeof query.text, format, &query.address, sizeof query.address) < 0;
}
