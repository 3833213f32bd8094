/* lean_client PORT: keeps a GET under way on each of 50 connections to redis, with two system calls for each. */
#include "tests/system/workloads/workload.h"

#include <arpa/inet.h>
#include <string.h>

#define CONNECTIONS 50

int main(int argc, char **argv)
{
	static const char get[] = "*2\r\n$3\r\nGET\r\n$3\r\nkey\r\n";
	const struct sockaddr_in server = {.sin_family = AF_INET,
					   .sin_port = htons(number_argument(argc, argv, 1, 1)),
					   .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	int sockets[CONNECTIONS];
	char reply[16];

	for (long turn = 0;; turn++) {
		int *link = &sockets[turn % CONNECTIONS];

		if (turn < CONNECTIONS)
			REQUIRE(connect(*link = socket(AF_INET, SOCK_STREAM, 0), (const struct sockaddr *)&server,
					sizeof server) == 0);
		else
			REQUIRE(read(*link, reply, sizeof reply) > 0);
		REQUIRE(write(*link, get, strlen(get)) > 0);
	}
}
