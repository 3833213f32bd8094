/*
 * fare_desk REQUESTS AUDIT_US: answers its own requests on loopback. Each takes 1 ms in price() and then AUDIT_US in
 * audit(), by the thread's CPU clock, so that the cost does not depend on the machine's speed.
 */
#include "workload.h"

#include <arpa/inet.h>

static void spend(uint64_t ns)
{
	for (uint64_t until = thread_cpu_ns() + ns; thread_cpu_ns() < until;)
		spin(5000);
}

NAMED static void price(void)
{
	spend(NS_PER_MS);
	KEEP_FRAME();
}

NAMED static void audit(uint64_t ns)
{
	spend(ns);
	KEEP_FRAME();
}

int main(int argc, char **argv)
{
	static const char request[] = "GET /fare HTTP/1.1\r\n\r\n", reply[] = "HTTP/1.1 204 No Content\r\n\r\n";
	struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	socklen_t size = sizeof address;
	int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
	uint64_t audit_ns = number_argument(argc, argv, 2, 0) * NS_PER_US;
	char buffer[100];

	REQUIRE(!bind(listener, (struct sockaddr *)&address, size) && !listen(listener, 1));
	REQUIRE(!getsockname(listener, (struct sockaddr *)&address, &size));
	REQUIRE(!connect(client, (struct sockaddr *)&address, size));

	int server = accept(listener, NULL, NULL);
	for (long left = number_argument(argc, argv, 1, 100); left > 0; left--) {
		REQUIRE(write(client, request, sizeof request - 1) > 0 && read(server, buffer, sizeof buffer) > 0);
		price();
		if (audit_ns)
			audit(audit_ns);
		REQUIRE(write(server, reply, sizeof reply - 1) > 0 && read(client, buffer, sizeof buffer) > 0);
	}
	return 0;
}
