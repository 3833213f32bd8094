/* requests COUNT: sends and serves COUNT requests on a Unix socket, and prints how many a second. */
#include "tests/system/workloads/workload.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

static void pass(int from, int to, const char *message)
{
	char received[128];

	REQUIRE(write(from, message, strlen(message)) > 0 && read(to, received, sizeof received) > 0);
}

int main(int argc, char **argv)
{
	static const char *const requests[] = {"GET /seats/12 HTTP/1.1\r\n\r\n", "GET /meals HTTP/1.1\r\n\r\n",
					       "DELETE /seats/7 HTTP/1.1\r\n\r\n"};
	const struct sockaddr_un address = {AF_UNIX, "requests.socket"};
	const long count = number_argument(argc, argv, 1, 1);
	const int listener = socket(AF_UNIX, SOCK_STREAM, 0), client = socket(AF_UNIX, SOCK_STREAM, 0);

	REQUIRE(bind(listener, (const struct sockaddr *)&address, sizeof address) == 0 && listen(listener, 1) == 0);
	REQUIRE(connect(client, (const struct sockaddr *)&address, sizeof address) == 0 &&
		unlink(address.sun_path) == 0);
	const int server = accept(listener, NULL, NULL);
	const uint64_t start = monotonic_ns();

	for (long i = 0; i < count; i++) {
		pass(client, server, requests[i % 3]);
		pass(server, client, "HTTP/1.1 204 No Content\r\n\r\n");
	}
	printf("%.0f\n", (double)count * 1e9 / (double)(monotonic_ns() - start));
	return 0;
}
