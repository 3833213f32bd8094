/* The sockets and addresses of one network namespace. Each table is read when it is first asked for. */
#pragma once

#include "collectors/follow/proc.h"

#include <netinet/in.h>

/* An IPv4 address is held as an IPv4-mapped IPv6 one. */
struct endpoint {
	struct in6_addr address;
	uint32_t port;
};

struct tcp_socket {
	uint64_t inode;
	struct endpoint local, remote;
};

/* A stream socket. The one that a server accepted has its listener's name. */
struct unix_socket {
	uint64_t inode, peer;
	bool listening;
	uint64_t file; /* the device and inode of its name, if that is a file; else 0 */
	size_t name_length;
	char name[108];
};

typedef VEC(struct tcp_socket) tcp_sockets;
typedef VEC(struct unix_socket) unix_sockets;

/* Set the first two fields, and zero the rest. */
struct namespace
{
	uint64_t inode;
	uint32_t pid; /* of a process within it */

	bool has_listeners, has_connections, has_unix, has_addresses;
	tcp_sockets listeners, connections;
	unix_sockets unix_streams; /* by inode */
	VEC(struct in6_addr) addresses;
};

const tcp_sockets *namespace_listeners(struct namespace *namespace);
const tcp_sockets *namespace_connections(struct namespace *namespace);

/* Those of another namespace than txprof's can be read only with CAP_SYS_ADMIN. */
const unix_sockets *namespace_unix_streams(struct namespace *namespace);
const struct unix_socket *namespace_find_unix(struct namespace *namespace, uint64_t inode);

/* Appends the listeners with a name, which begins with '@' if it is abstract. Returns whether there was any. */
bool namespace_find_unix_listeners(struct namespace *namespace, const char *name, inode_list *out);

/* Whether it is the address of one of its interfaces, loopback aside. */
bool namespace_has_address(struct namespace *namespace, const struct in6_addr *address);

void namespace_clear(struct namespace *namespace);

struct in6_addr address_from_ipv4(uint32_t in_network_order);
bool address_is_any(const struct in6_addr *address);
bool address_is_loopback(const struct in6_addr *address);
