/* Decodes socket addresses: those that a call is given, and the two ends of an open socket. */
#include "collectors/macros/types.h"

#include <arpa/inet.h>
#include <string.h>
#include <sys/un.h>

const struct symbol address_families[] = {
	SYMBOL(AF_UNSPEC), SYMBOL(AF_UNIX), SYMBOL(AF_INET),  SYMBOL(AF_INET6), SYMBOL(AF_NETLINK),
	SYMBOL(AF_PACKET), SYMBOL(AF_ALG),  SYMBOL(AF_VSOCK), SYMBOL(AF_XDP),	{0},
};

static void add_internet_address(struct line *line, int family, const void *address, uint16_t port)
{
	if (family == AF_INET) {
		for (size_t i = 0; i < sizeof(struct in_addr); i++) {
			line_add(line, i ? "." : "");
			line_add_unsigned(line, ((const uint8_t *)address)[i]);
		}
	} else {
		char text[INET6_ADDRSTRLEN];

		line_add(line, "[");
		line_add(line, inet_ntop(AF_INET6, address, text, sizeof text));
		line_add(line, "]");
	}
	line_add(line, ":");
	line_add_unsigned(line, port);
}

/* An abstract name begins with NUL, which is shown as @, and may hold more of them. */
static void add_unix_name(struct line *line, const char *name, size_t length)
{
	if (length && !*name) {
		line_add(line, "@");
		line_add_quoted(line, name + 1, length - 1, false);
	} else {
		line_add_quoted(line, name, strnlen(name, length), false);
	}
}

void line_add_socket_address(struct line *line, const struct piece *piece)
{
	const struct sockaddr_in *version4 = piece_bytes(piece);
	const struct sockaddr_in6 *version6 = piece_bytes(piece);
	const struct sockaddr_un *local = piece_bytes(piece);
	int family = piece->length >= sizeof(sa_family_t) ? *(const sa_family_t *)piece_bytes(piece) : AF_UNSPEC;

	line_add(line, "{");
	if (piece->length)
		line_add_constant(line, address_families, family);
	if (family == AF_INET && piece->length >= offsetof(struct sockaddr_in, sin_zero)) {
		line_add(line, " ");
		add_internet_address(line, family, &version4->sin_addr, ntohs(version4->sin_port));
	} else if (family == AF_INET6 && piece->length >= offsetof(struct sockaddr_in6, sin6_scope_id)) {
		line_add(line, " ");
		add_internet_address(line, family, &version6->sin6_addr, ntohs(version6->sin6_port));
	} else if (family == AF_UNIX && piece->length > sizeof(sa_family_t)) {
		line_add(line, " ");
		add_unix_name(line, local->sun_path, piece->length - sizeof(sa_family_t));
	}
	line_add(line, "}");
}

static const char *socket_kind(const struct socket_ends *ends)
{
	bool internet = ends->family == AF_INET || ends->family == AF_INET6;

	if (internet && ends->type == SOCK_STREAM && ends->protocol == IPPROTO_TCP)
		return "TCP";
	if (internet && ends->type == SOCK_DGRAM && ends->protocol == IPPROTO_UDP)
		return "UDP";

	const char *family = symbol_name(address_families, ends->family);

	return family ? family + strlen("AF_") : "socket";
}

/* TCP:[10.0.0.1:80->10.0.0.2:4000], UNIX:[1234->"/run/x.sock"], or the inode alone while there is no address. */
void line_add_socket_ends(struct line *line, const struct piece *piece)
{
	const struct socket_ends *ends = piece_bytes(piece);

	line_add(line, socket_kind(ends));
	line_add(line, ":[");
	if ((ends->family == AF_INET || ends->family == AF_INET6) && ends->local_port) {
		add_internet_address(line, ends->family, ends->local, ends->local_port);
		if (ends->remote_port) {
			line_add(line, "->");
			add_internet_address(line, ends->family, ends->remote, ends->remote_port);
		}
	} else {
		line_add_unsigned(line, ends->inode);
	}
	if (piece->length > sizeof *ends) {
		line_add(line, ends->peer_named ? "->" : ",");
		add_unix_name(line, (const char *)(ends + 1), piece->length - sizeof *ends);
	}
	line_add(line, "]");
}
