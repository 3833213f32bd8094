/* Names the errors that system calls return, including the kernel's internal ones that a tracer can see. */
#include "collectors/macros/names.h"

#include "formats/base/memory.h"

#include <string.h>

#define FIRST_KERNEL_ERROR 512

/* From FIRST_KERNEL_ERROR on. The first few ask for a restart; the rest leak out of drivers and file systems. */
static const char *const kernel_errors[] = {
	"ERESTARTSYS",
	"ERESTARTNOINTR",
	"ERESTARTNOHAND",
	"ENOIOCTLCMD",
	"ERESTART_RESTARTBLOCK",
	"EPROBE_DEFER",
	"EOPENSTALE",
	"ENOPARAM",
	NULL,
	"EBADHANDLE",
	"ENOTSYNC",
	"EBADCOOKIE",
	"ENOTSUPP",
	"ETOOSMALL",
	"ESERVERFAULT",
	"EBADTYPE",
	"EJUKEBOX",
	"EIOCBQUEUED",
	"ERECALLCONFLICT",
	"ENOGRACE",
};

const char *errno_name(int code)
{
	if (code <= 0)
		return NULL;
	if (code < FIRST_KERNEL_ERROR)
		return strerrorname_np(code);
	return code - FIRST_KERNEL_ERROR < (int)ARRAY_SIZE(kernel_errors) ? kernel_errors[code - FIRST_KERNEL_ERROR]
									  : NULL;
}
