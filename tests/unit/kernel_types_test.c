/* Holds the excerpt that the hooks are loaded with against the running kernel's whole BTF. */
#include "collectors/loader/hooks.h"
#include "collectors/loader/kernel_types.h"
#include "tests/unit/unit.h"

#include <bpf/btf.h>
#include <hooks.skel.h>
#include <stdio.h>
#include <string.h>

/* False, with the reason printed, on a machine that could not run the collector anyway. */
static bool load_both(bool casts, struct btf **whole, struct btf **excerpt)
{
	size_t size;
	const void *object = hooks_bpf__elf_bytes(&size);

	*whole = btf__parse_raw("/sys/kernel/btf/vmlinux");
	if (!*whole) {
		puts("skipped: this kernel has no BTF");
		return false;
	}
	struct kernel_types types = kernel_types_open(object, size, casts);
	CU_ASSERT_PTR_NOT_NULL_FATAL(types.path);
	*excerpt = btf__parse_raw(types.path);
	CU_ASSERT_PTR_NOT_NULL_FATAL(*excerpt);
	kernel_types_clear(&types);
	return true;
}

static bool same_layout(const struct btf *whole, int whole_id, const struct btf *excerpt, int excerpt_id)
{
	const struct btf_type *a = btf__type_by_id(whole, btf__resolve_type(whole, whole_id));
	const struct btf_type *b = btf__type_by_id(excerpt, btf__resolve_type(excerpt, excerpt_id));

	if (!a || !b || a->info != b->info ||
	    btf__resolve_size(whole, whole_id) != btf__resolve_size(excerpt, excerpt_id))
		return false;
	for (unsigned i = 0; btf_is_composite(a) && i < btf_vlen(a); i++) {
		const struct btf_member *left = &btf_members(a)[i], *right = &btf_members(b)[i];

		if (left->offset != right->offset ||
		    strcmp(btf__name_by_offset(whole, left->name_off), btf__name_by_offset(excerpt, right->name_off)) !=
			    0 ||
		    !same_layout(whole, (int)left->type, excerpt, (int)right->type))
			return false;
	}
	return true;
}

static int id_of(const struct btf *btf, const char *name)
{
	return btf__find_by_name_kind(btf, name, BTF_KIND_STRUCT);
}

TEST(the_excerpt_is_small_and_lays_a_task_out_as_the_kernel_does)
{
	struct btf *whole, *excerpt;

	if (!load_both(false, &whole, &excerpt))
		return;
	CU_ASSERT(btf__type_cnt(excerpt) < btf__type_cnt(whole) / 20);
	CU_ASSERT(same_layout(whole, id_of(whole, "task_struct"), excerpt, id_of(excerpt, "task_struct")));
	CU_ASSERT(btf__find_by_name_kind(excerpt, "special_kfunc_type", BTF_KIND_ENUM) < 0);
	btf__free(excerpt);
	btf__free(whole);
}

TEST(a_type_that_is_cast_to_keeps_the_kernels_id)
{
	struct btf *whole, *excerpt;

	if (!load_both(true, &whole, &excerpt))
		return;
	CU_ASSERT_EQUAL(id_of(excerpt, "tcp_sock"), id_of(whole, "tcp_sock"));
	CU_ASSERT(same_layout(whole, id_of(whole, "tcp_sock"), excerpt, id_of(excerpt, "tcp_sock")));
	CU_ASSERT_EQUAL(btf__find_by_name_kind(excerpt, "special_kfunc_type", BTF_KIND_ENUM) > 0,
			btf__find_by_name_kind(whole, "special_kfunc_type", BTF_KIND_ENUM) > 0);
	btf__free(excerpt);
	btf__free(whole);
}
