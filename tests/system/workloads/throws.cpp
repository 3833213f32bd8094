// Throws through traced functions that have destructors to run. Usage: throws ROUNDS. Prints how many ran.
#include "tests/system/workloads/workload.h"

#include <stdexcept>

namespace shop
{
static long destroyed;

struct guard {
	~guard()
	{
		destroyed++;
	}
};

NAMED void refuse(long round)
{
	guard held;

	if (round % 2)
		throw std::runtime_error("odd");
}

NAMED void order(long round)
{
	guard held;

	refuse(round);
}

NAMED long serve(long round)
{
	try {
		order(round);
	} catch (const std::runtime_error &) {
		getuid();
		return 1;
	}
	return 0;
}
} // namespace shop

int main(int argc, char **argv)
{
	long caught = 0;

	for (long round = 0; round < number_argument(argc, argv, 1, 1); round++)
		caught += shop::serve(round);
	printf("%ld %ld\n", caught, shop::destroyed);
}
