/* Makes its system calls from a C++ method, through the standard library's templates. */
#include <chrono>
#include <thread>

namespace fares
{
template <typename Unit> struct Table {
	__attribute__((noipa)) void wait(int count)
	{
		std::this_thread::sleep_for(Unit(count));
	}
};
} // namespace fares

int main()
{
	fares::Table<std::chrono::microseconds>().wait(1);
}
