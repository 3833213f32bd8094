/* Reads TCP's tables from /proc/PID/net, which needs no privilege, and Unix sockets' peers from sock_diag. */
#include "collectors/follow/network.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/param.h>

#define LINE_SIZE 512
#define WORD_DIGITS 8

struct in6_addr address_from_ipv4(uint32_t in_network_order)
{
	return (struct in6_addr){.s6_addr32 = {0, 0, htonl(0xffff), in_network_order}};
}

bool address_is_any(const struct in6_addr *address)
{
	return IN6_IS_ADDR_UNSPECIFIED(address) || (IN6_IS_ADDR_V4MAPPED(address) && !address->s6_addr32[3]);
}

bool address_is_loopback(const struct in6_addr *address)
{
	return IN6_IS_ADDR_LOOPBACK(address) ||
	       (IN6_IS_ADDR_V4MAPPED(address) && address->s6_addr[12] == IN_LOOPBACKNET);
}

static FILE *open_table(const struct namespace *namespace, const char *name)
{
	AUTO_FREE char *path = xasprintf("/proc/%u/net/%s", namespace->pid, name);

	return fopen(path, "re");
}

/* Reads up to four words of eight hexadecimal digits, and returns how many. */
static size_t parse_words(const char *text, uint32_t words[static 4])
{
	size_t count = MIN(strspn(text, "0123456789abcdefABCDEF") / WORD_DIGITS, 4);

	for (size_t i = 0; i < count; i++) {
		char word[WORD_DIGITS + 1] = "";

		words[i] = strtoul(memcpy(word, text + i * WORD_DIGITS, WORD_DIGITS), NULL, 16);
	}
	return count;
}

/* The kernel prints an address's words as they lie in memory. */
static struct endpoint parse_endpoint(const char *text)
{
	struct endpoint endpoint = {.port = strtoul(strchr(text, ':') ? strchr(text, ':') + 1 : "", NULL, 16)};

	if (parse_words(text, endpoint.address.s6_addr32) == 1)
		endpoint.address = address_from_ipv4(endpoint.address.s6_addr32[0]);
	return endpoint;
}

static void read_tcp_table(const struct namespace *namespace, const char *name, unsigned state, tcp_sockets *out)
{
	enum {
		LOCAL = 1,
		REMOTE,
		STATE,
		INODE = 9,
		FIELDS
	};
	AUTO_FCLOSE FILE *file = open_table(namespace, name);
	char line[LINE_SIZE];

	if (!file || !fgets(line, sizeof line, file))
		return;
	while (fgets(line, sizeof line, file)) {
		char *fields[FIELDS], *rest;

		for (int i = 0; i < FIELDS; i++)
			fields[i] = strtok_r(i ? NULL : line, " ", &rest) ?: "";
		if (strtoul(fields[STATE], NULL, 16) == state)
			*vec_add(out) =
				(struct tcp_socket){strtoull(fields[INODE], NULL, 10), parse_endpoint(fields[LOCAL]),
						    parse_endpoint(fields[REMOTE])};
		else if (state == TCP_LISTEN)
			return; /* Listeners come first, and connections may be many. */
	}
}

static const tcp_sockets *read_tcp(const struct namespace *namespace, unsigned state, bool *done, tcp_sockets *out)
{
	if (!*done) {
		read_tcp_table(namespace, "tcp", state, out);
		read_tcp_table(namespace, "tcp6", state, out);
	}
	*done = true;
	return out;
}

const tcp_sockets *namespace_listeners(struct namespace *namespace)
{
	return read_tcp(namespace, TCP_LISTEN, &namespace->has_listeners, &namespace->listeners);
}

const tcp_sockets *namespace_connections(struct namespace *namespace)
{
	return read_tcp(namespace, TCP_ESTABLISHED, &namespace->has_connections, &namespace->connections);
}

/* In the tree of routes, the line after an interface's own address says so. */
static void read_ipv4_addresses(struct namespace *namespace)
{
	AUTO_FCLOSE FILE *file = open_table(namespace, "fib_trie");
	struct in_addr last = {0};
	char line[LINE_SIZE];

	while (file && fgets(line, sizeof line, file)) {
		const char *leaf = strstr(line, "|-- ");

		line[strcspn(line, "\n")] = '\0';
		if (leaf)
			inet_pton(AF_INET, leaf + strlen("|-- "), &last);
		else if (strstr(line, "/32 host LOCAL"))
			*vec_add(&namespace->addresses) = address_from_ipv4(last.s_addr);
	}
}

static void read_ipv6_addresses(struct namespace *namespace)
{
	AUTO_FCLOSE FILE *file = open_table(namespace, "if_inet6");
	char line[LINE_SIZE];

	while (file && fgets(line, sizeof line, file)) {
		uint32_t *words = vec_add(&namespace->addresses)->s6_addr32;

		for (size_t i = parse_words(line, words); i-- > 0;)
			words[i] = htonl(words[i]);
	}
}

bool namespace_has_address(struct namespace *namespace, const struct in6_addr *address)
{
	if (!namespace->has_addresses) {
		namespace->has_addresses = true;
		read_ipv4_addresses(namespace);
		read_ipv6_addresses(namespace);
	}
	vec_for_each (own, &namespace->addresses)
		if (IN6_ARE_ADDR_EQUAL(own, address))
			return !address_is_loopback(address);
	return false;
}

struct diag_opening {
	const struct namespace *namespace;
	int fd;
};

/* It runs on a thread of its own, so that no other leaves txprof's namespace. */
static void *open_diag(void *argument)
{
	struct diag_opening *opening = argument;
	AUTO_FREE char *path = xasprintf("/proc/%u/ns/net", opening->namespace->pid);
	AUTO_CLOSE int namespace = open(path, O_RDONLY | O_CLOEXEC);

	if (opening->namespace->inode == proc_network_of(getpid()) || setns(namespace, CLONE_NEWNET) == 0)
		opening->fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	return NULL;
}

static void take_unix_socket(const struct nlmsghdr *message, unix_sockets *out)
{
	const struct unix_diag_msg *head = NLMSG_DATA(message);
	int left = (int)message->nlmsg_len - (int)NLMSG_LENGTH(sizeof *head);

	if (left < 0 || head->udiag_type == SOCK_DGRAM)
		return;

	struct unix_socket *socket = vec_add(out);
	socket->inode = head->udiag_ino;
	socket->listening = head->udiag_state == TCP_LISTEN;
	for (const struct rtattr *part = (const void *)(head + 1); RTA_OK(part, left); part = RTA_NEXT(part, left)) {
		const uint32_t *words = RTA_DATA(part);

		if (part->rta_type == UNIX_DIAG_PEER) {
			socket->peer = words[0];
		} else if (part->rta_type == UNIX_DIAG_VFS) {
			socket->file = (uint64_t)words[1] << 32 | words[0];
		} else if (part->rta_type == UNIX_DIAG_NAME) {
			socket->name_length = MIN(RTA_PAYLOAD(part), sizeof socket->name);
			memcpy(socket->name, words, socket->name_length);
		}
	}
}

static void dump_unix_sockets(int fd, unix_sockets *out)
{
	const struct {
		struct nlmsghdr head;
		struct unix_diag_req body;
	} request = {
		{.nlmsg_len = sizeof request,
		 .nlmsg_type = SOCK_DIAG_BY_FAMILY,
		 .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP},
		{.sdiag_family = AF_UNIX,
		 .udiag_states = 1 << TCP_ESTABLISHED | 1 << TCP_LISTEN,
		 .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_VFS | UDIAG_SHOW_PEER},
	};
	struct nlmsghdr answer[2048];
	ssize_t length;

	if (send(fd, &request, sizeof request, 0) < 0)
		return;
	while ((length = recv(fd, answer, sizeof answer, 0)) > 0) {
		for (const struct nlmsghdr *message = answer; NLMSG_OK(message, length);
		     message = NLMSG_NEXT(message, length)) {
			if (message->nlmsg_type != SOCK_DIAG_BY_FAMILY)
				return;
			take_unix_socket(message, out);
		}
	}
}

static int by_inode(const void *a, const void *b)
{
	return COMPARE(((const struct unix_socket *)a)->inode, ((const struct unix_socket *)b)->inode);
}

const unix_sockets *namespace_unix_streams(struct namespace *namespace)
{
	struct diag_opening opening = {namespace, -1};
	unix_sockets *sockets = &namespace->unix_streams;
	pthread_t thread;

	if (namespace->has_unix)
		return sockets;
	namespace->has_unix = true;
	if (pthread_create(&thread, NULL, open_diag, &opening) == 0 && pthread_join(thread, NULL) == 0 &&
	    opening.fd >= 0)
		dump_unix_sockets(opening.fd, sockets);
	cleanup_close(&opening.fd);
	sort_items(sockets->items, sockets->count, sizeof *sockets->items, by_inode);
	return sockets;
}

const struct unix_socket *namespace_find_unix(struct namespace *namespace, uint64_t inode)
{
	const unix_sockets *sockets = namespace_unix_streams(namespace);
	const struct unix_socket wanted = {.inode = inode};

	return sockets->count ? bsearch(&wanted, sockets->items, sockets->count, sizeof wanted, by_inode) : NULL;
}

static bool has_name(const struct unix_socket *socket, const char *name)
{
	const size_t abstract = !socket->name[0], length = strlen(name);

	return socket->name_length && abstract == (*name == '@') &&
	       strnlen(socket->name + abstract, socket->name_length - abstract) == length - abstract &&
	       !memcmp(socket->name + abstract, name + abstract, length - abstract);
}

bool namespace_find_unix_listeners(struct namespace *namespace, const char *name, inode_list *out)
{
	const unix_sockets *sockets = namespace_unix_streams(namespace);
	const size_t before = out->count;

	vec_for_each (socket, sockets)
		if (socket->listening && has_name(socket, name))
			*vec_add(out) = socket->inode;
	return out->count > before;
}

void namespace_clear(struct namespace *namespace)
{
	free(namespace->listeners.items);
	free(namespace->connections.items);
	free(namespace->unix_streams.items);
	free(namespace->addresses.items);
}
