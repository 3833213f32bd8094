/* Signatures of the socket calls. */
#include "collectors/macros/types.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#define SOCKET_KIND_MASK 0xf

static const struct symbol socket_flags[] = {SYMBOL(SOCK_CLOEXEC), SYMBOL(SOCK_NONBLOCK), {0}};

static const struct symbol socket_options[] = {
	SYMBOL(SO_REUSEADDR),  SYMBOL(SO_REUSEPORT), SYMBOL(SO_TYPE),
	SYMBOL(SO_ERROR),      SYMBOL(SO_BROADCAST), SYMBOL(SO_SNDBUF),
	SYMBOL(SO_RCVBUF),     SYMBOL(SO_KEEPALIVE), SYMBOL(SO_LINGER),
	SYMBOL(SO_PASSCRED),   SYMBOL(SO_PEERCRED),  SYMBOL(SO_RCVLOWAT),
	SYMBOL(SO_RCVTIMEO),   SYMBOL(SO_SNDTIMEO),  SYMBOL(SO_BINDTODEVICE),
	SYMBOL(SO_ACCEPTCONN), SYMBOL(SO_MARK),	     SYMBOL(SO_PROTOCOL),
	SYMBOL(SO_DOMAIN),     SYMBOL(SO_ZEROCOPY),  {0},
};

static const struct symbol tcp_options[] = {
	SYMBOL(TCP_NODELAY),	   SYMBOL(TCP_MAXSEG),	     SYMBOL(TCP_CORK),
	SYMBOL(TCP_KEEPIDLE),	   SYMBOL(TCP_KEEPINTVL),    SYMBOL(TCP_KEEPCNT),
	SYMBOL(TCP_DEFER_ACCEPT),  SYMBOL(TCP_INFO),	     SYMBOL(TCP_QUICKACK),
	SYMBOL(TCP_CONGESTION),	   SYMBOL(TCP_USER_TIMEOUT), SYMBOL(TCP_FASTOPEN),
	SYMBOL(TCP_NOTSENT_LOWAT), SYMBOL(TCP_ULP),	     {0},
};

static const struct symbol ip_options[] = {SYMBOL(IP_TOS),
					   SYMBOL(IP_TTL),
					   SYMBOL(IP_PKTINFO),
					   SYMBOL(IP_RECVERR),
					   SYMBOL(IP_FREEBIND),
					   SYMBOL(IP_BIND_ADDRESS_NO_PORT),
					   {0}};
static const struct symbol ipv6_options[] = {
	SYMBOL(IPV6_V6ONLY), SYMBOL(IPV6_RECVERR), SYMBOL(IPV6_RECVPKTINFO), SYMBOL(IPV6_TCLASS), {0}};

static void print_socket_kind(struct line *line, const struct argument *argument)
{
	line_add_field_and_flags(line, argument->type->symbols, SOCKET_KIND_MASK, socket_flags,
				 (uint32_t)argument->value);
}

static void print_protocol(struct line *line, const struct argument *argument)
{
	int family = (int)argument->call->values[0];

	if (family == AF_INET || family == AF_INET6)
		print_constant(line, argument);
	else
		print_int(line, argument);
}

static void print_address(struct line *line, const struct argument *argument)
{
	const struct piece *piece = argument_piece(argument, PART_BYTES, NULL);

	if (piece)
		line_add_socket_address(line, piece);
	else
		print_pointer(line, argument);
}

static void print_message(struct line *line, const struct argument *argument)
{
	const struct piece *address = argument_piece(argument, PART_ADDRESS, NULL);

	if (address) {
		line_add_socket_address(line, address);
		line_add(line, " ");
	}
	print_vector(line, argument);
}

static const struct symbol *options_at(int level)
{
	switch (level) {
	case SOL_SOCKET:
		return socket_options;
	case SOL_TCP:
		return tcp_options;
	case SOL_IP:
		return ip_options;
	case SOL_IPV6:
		return ipv6_options;
	default:
		return NULL;
	}
}

static void print_option(struct line *line, const struct argument *argument)
{
	const struct symbol *options = options_at((int)argument->call->values[1]);

	if (options)
		line_add_constant(line, options, (int)argument->value);
	else
		print_int(line, argument);
}

/* Prints a value only if it is one int at a known level. Other values may be keys, as those of TLS and AF_ALG are. */
static void print_option_value(struct line *line, const struct argument *argument)
{
	const struct piece *piece = argument_piece(argument, PART_BYTES, NULL);

	if (!piece || piece->length != sizeof(int) || piece->flags & PIECE_CUT ||
	    !options_at((int)argument->call->values[1])) {
		print_pointer(line, argument);
		return;
	}
	line_add(line, "[");
	line_add_signed(line, *(const int *)piece_bytes(piece));
	line_add(line, "]");
}

static const struct type family_type = {.print = print_constant, .symbols = address_families};
static const struct type socket_kind_type = {
	.print = print_socket_kind,
	.symbols = SYMBOLS(SYMBOL(SOCK_STREAM), SYMBOL(SOCK_DGRAM), SYMBOL(SOCK_RAW), SYMBOL(SOCK_SEQPACKET))};
static const struct type protocol_type = {
	.print = print_protocol,
	.symbols = SYMBOLS(SYMBOL(IPPROTO_IP), SYMBOL(IPPROTO_ICMP), SYMBOL(IPPROTO_TCP), SYMBOL(IPPROTO_UDP),
			   SYMBOL(IPPROTO_ICMPV6), SYMBOL(IPPROTO_SCTP), SYMBOL(IPPROTO_MPTCP))};
static const struct type socket_flags_type = {.print = print_flags, .symbols = socket_flags};
static const struct type address_type = {.print = print_address, .capture = {CAPTURE_SIZED, CAPTURE_ADDRESS_BYTES}};
static const struct type found_address_type = {
	.print = print_address, .capture = {CAPTURE_COUNTED, CAPTURE_ADDRESS_BYTES}, .output = true};
static const struct type sent_message_type = {
	.print = print_message, .capture = {CAPTURE_MESSAGE, PAYLOAD_BYTES}, .private = true, .native_only = true};
static const struct type received_message_type = {.print = print_message,
						  .capture = {CAPTURE_MESSAGE, PAYLOAD_BYTES},
						  .private = true,
						  .native_only = true,
						  .output = true};
static const struct type message_flags_type = FLAGS_TYPE(
	SYMBOL(MSG_OOB), SYMBOL(MSG_PEEK), SYMBOL(MSG_DONTROUTE), SYMBOL(MSG_TRUNC), SYMBOL(MSG_DONTWAIT),
	SYMBOL(MSG_EOR), SYMBOL(MSG_WAITALL), SYMBOL(MSG_CONFIRM), SYMBOL(MSG_ERRQUEUE), SYMBOL(MSG_NOSIGNAL),
	SYMBOL(MSG_MORE), SYMBOL(MSG_WAITFORONE), SYMBOL(MSG_ZEROCOPY), SYMBOL(MSG_FASTOPEN), SYMBOL(MSG_CMSG_CLOEXEC));
static const struct type shutdown_type = CONSTANT_TYPE(SYMBOL(SHUT_RD), SYMBOL(SHUT_WR), SYMBOL(SHUT_RDWR));
static const struct type level_type = CONSTANT_TYPE(SYMBOL(SOL_SOCKET), SYMBOL(SOL_IP), SYMBOL(SOL_TCP),
						    SYMBOL(SOL_IPV6), SYMBOL(SOL_NETLINK), SYMBOL(SOL_TLS));
static const struct type option_type = {.print = print_option};
static const struct type option_value_type = {.print = print_option_value, .capture = {CAPTURE_SIZED, sizeof(int)}};
static const struct type found_option_type = {
	.print = print_option_value, .capture = {CAPTURE_COUNTED, sizeof(int)}, .output = true};

/* The length of an address or an option says nothing that its decoding does not, and is left out. */
const struct signature socket_signatures[] = {
	{"socket", {&family_type, &socket_kind_type, &protocol_type}},
	{"socketpair", {&family_type, &socket_kind_type, &protocol_type, &descriptor_pair_type}},
	{"bind connect", {&descriptor_type, &address_type}},
	{"listen", {&descriptor_type, &int_type}},
	{"accept", {&descriptor_type, &found_address_type, [CALL_RESULT] = &new_descriptor_type}},
	{"accept4",
	 {&descriptor_type, &found_address_type, NULL, &socket_flags_type, [CALL_RESULT] = &new_descriptor_type}},
	{"getsockname getpeername", {&descriptor_type, &found_address_type}},
	{"sendto", {&descriptor_type, &sent_type, &size_type, &message_flags_type, &address_type}},
	{"recvfrom", {&descriptor_type, &received_type, &size_type, &message_flags_type, &found_address_type}},
	{"sendmsg", {&descriptor_type, &sent_message_type, &message_flags_type}},
	{"recvmsg", {&descriptor_type, &received_message_type, &message_flags_type}},
	{"sendmmsg", {&descriptor_type, &pointer_type, &int_type, &message_flags_type}},
	{"recvmmsg", {&descriptor_type, &pointer_type, &int_type, &message_flags_type, &timespec_type}},
	{"shutdown", {&descriptor_type, &shutdown_type}},
	{"setsockopt", {&descriptor_type, &level_type, &option_type, &option_value_type}},
	{"getsockopt", {&descriptor_type, &level_type, &option_type, &found_option_type}},
	{0},
};
