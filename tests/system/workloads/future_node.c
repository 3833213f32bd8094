/* Has the symbols by which Node is recognised, with a version that does not exist. */
#include <unistd.h>

int v8dbg_SmiTag;
int major __asm__("_ZN2v88internal7Version6major_E") = 99;
int minor __asm__("_ZN2v88internal7Version6minor_E") = 1;

int main(void)
{
	return getppid() < 0;
}
