/* Where a HotSpot build keeps things, by the tables that it exports for debuggers. */
#pragma once

#include "collectors/runtimes/target.h"
#include "formats/elf/image.h"

/*
 * Each row gives our name, whether every known version has it, and HotSpot's names for it, each between bars. A field
 * stands for its offset, a static field for its address, and a type for its size.
 */
#define HOTSPOT_LAYOUT(X)                                                                                              \
	X(major_version, true, "|Abstract_VM_Version::_vm_major_version|")                                             \
	X(release, true, "|Abstract_VM_Version::_s_vm_release|")                                                       \
	X(array_length, true, "|GrowableArrayBase::_len|GenericGrowableArray::_len|")                                  \
	X(array_items, true, "|GrowableArray<int>::_data|")                                                            \
	X(code_heaps, true, "|CodeCache::_heaps|")                                                                     \
	X(heap_memory, true, "|CodeHeap::_memory|")                                                                    \
	X(heap_segment_map, true, "|CodeHeap::_segmap|")                                                               \
	X(heap_segment_bits, true, "|CodeHeap::_log2_segment_size|")                                                   \
	X(space_low, true, "|VirtualSpace::_low_boundary|")                                                            \
	X(space_high, true, "|VirtualSpace::_high_boundary|")                                                          \
	X(block_bytes, true, "|HeapBlock|")                                                                            \
	X(block_used, true, "|HeapBlock::Header::_used|")                                                              \
	X(blob_name, true, "|CodeBlob::_name|")                                                                        \
	X(blob_size, true, "|CodeBlob::_size|")                                                                        \
	X(blob_frame_words, true, "|CodeBlob::_frame_size|")                                                           \
	X(blob_code, true, "|CodeBlob::_code_begin|CodeBlob::_code_offset|")                                           \
	X(blob_data, true, "|CodeBlob::_data_offset|")                                                                 \
	X(blob_mutable_data, false, "|CodeBlob::_mutable_data|")                                                       \
	X(blob_relocation_bytes, false, "|CodeBlob::_relocation_size|")                                                \
	X(nmethod_bytes, true, "|nmethod|")                                                                            \
	X(nmethod_method, true, "|nmethod::_method|CompiledMethod::_method|")                                          \
	X(nmethod_compile_id, true, "|nmethod::_compile_id|")                                                          \
	X(nmethod_original_pc, true, "|nmethod::_orig_pc_offset|")                                                     \
	X(nmethod_deopt, true, "|CompiledMethod::_deopt_handler_begin|nmethod::_deopt_handler_offset|")                \
	X(nmethod_deopt_handle, true, "|CompiledMethod::_deopt_mh_handler_begin|nmethod::_deopt_mh_handler_offset|")   \
	X(nmethod_metadata, false, "|nmethod::_metadata_offset|")                                                      \
	X(nmethod_immutable_data, false, "|nmethod::_immutable_data|")                                                 \
	X(nmethod_points, true, "|nmethod::_scopes_pcs_offset|")                                                       \
	X(nmethod_dependencies, false, "|nmethod::_dependencies_offset|")                                              \
	X(nmethod_scopes, true, "|CompiledMethod::_scopes_data_begin|nmethod::_scopes_data_offset|")                   \
	X(point_bytes, true, "|PcDesc|")                                                                               \
	X(point_offset, true, "|PcDesc::_pc_offset|")                                                                  \
	X(point_scope, true, "|PcDesc::_scope_decode_offset|")                                                         \
	X(method_constant, true, "|Method::_constMethod|")                                                             \
	X(constant_bytes, true, "|ConstMethod|")                                                                       \
	X(constant_pool, true, "|ConstMethod::_constants|")                                                            \
	X(constant_words, true, "|ConstMethod::_constMethod_size|")                                                    \
	X(constant_flags, true, "|ConstMethod::_flags|ConstMethod::_flags._flags|")                                    \
	X(constant_code_bytes, true, "|ConstMethod::_code_size|")                                                      \
	X(constant_name, true, "|ConstMethod::_name_index|")                                                           \
	X(pool_bytes, true, "|ConstantPool|")                                                                          \
	X(pool_length, true, "|ConstantPool::_length|")                                                                \
	X(pool_class, true, "|ConstantPool::_pool_holder|")                                                            \
	X(pool_file, false, "|ConstantPool::_source_file_name_index|")                                                 \
	X(class_file, false, "|InstanceKlass::_source_file_name_index|")                                               \
	X(class_bytes, true, "|Klass|")                                                                                \
	X(class_loader, true, "|Klass::_class_loader_data|")                                                           \
	X(class_name, true, "|Klass::_name|")                                                                          \
	X(symbol_length, true, "|Symbol::_length|")                                                                    \
	X(symbol_text, true, "|Symbol::_body|")                                                                        \
	X(interpreter, true, "|AbstractInterpreter::_code|")                                                           \
	X(queue_buffer, true, "|StubQueue::_stub_buffer|")                                                             \
	X(queue_end, true, "|StubQueue::_queue_end|")                                                                  \
	X(codelet_size, true, "|InterpreterCodelet::_size|")                                                           \
	X(codelet_description, true, "|InterpreterCodelet::_description|")                                             \
	X(call_stub_return, true, "|StubRoutines::_call_stub_return_address|")                                         \
	X(threads, true, "|ThreadsSMRSupport::_java_thread_list|Threads::_thread_list|")                               \
	X(threads_length, false, "|ThreadsList::_length|")                                                             \
	X(threads_items, false, "|ThreadsList::_threads|")                                                             \
	X(thread_older, false, "|JavaThread::_next|")                                                                  \
	X(thread_os, true, "|JavaThread::_osthread|Thread::_osthread|")                                                \
	X(thread_anchor, true, "|JavaThread::_anchor|")                                                                \
	X(thread_monitor, true, "|JavaThread::_current_pending_monitor|Thread::_current_pending_monitor|")             \
	X(os_pthread, true, "|OSThread::_pthread_id|")                                                                 \
	X(java_heap, true, "|Universe::_collectedHeap|")                                                               \
	X(java_heap_collecting, true, "|CollectedHeap::_is_gc_active|CollectedHeap::_is_stw_gc_active|")               \
	X(java_heap_collections, true, "|CollectedHeap::_total_collections|")                                          \
	X(counters, false, "|PerfMemory::_prologue|")                                                                  \
	X(flags, false, "|JVMFlag::flags|")                                                                            \
	X(flag_count, false, "|JVMFlag::numFlags|")                                                                    \
	X(flag_bytes, false, "|JVMFlag|")                                                                              \
	X(flag_name, false, "|JVMFlag::_name|")                                                                        \
	X(flag_value, false, "|JVMFlag::_addr|")

/* What a build lacks is 0. */
struct hotspot_layout {
#define MEMBER(name, required, names) uint64_t name;
	HOTSPOT_LAYOUT(MEMBER)
#undef MEMBER
	const char *missing; /* the first required row that the build lacks, or NULL */
};

/* The exported variables that describe one table, as addresses in the file. Those that it lacks are 0. */
struct hotspot_table {
	uint64_t rows, stride, type, field, is_static, value, address;
};

struct hotspot_tables {
	struct hotspot_table fields, types;
};

/* False if the file is not HotSpot's. */
bool hotspot_tables_find(struct image *image, struct hotspot_tables *tables);

/* Until the loader has run the library's constructors, the result may lack rows, or hold 0 for them. */
void hotspot_layout_read(struct target *target, const struct hotspot_tables *tables, struct hotspot_layout *layout);
