/*
 * byte_mover WAY: an HTTP server for one connection, which moves its bytes in that way. It prints its port. Each
 * request costs 2 ms of CPU and a sleep of 3 ms, and when the client has gone it prints the CPU time that they really
 * took.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <liburing.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define MULTIPATH_TCP 262
#define BUFFERS 4

static char head[] = "HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\n", body[] = "done";
static char requests[BUFFERS][512];
static int client, buffer[2];
static struct io_uring ring;

static long cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static long receive_plainly(void)
{
	return read(client, requests[0], sizeof requests[0]);
}

static long send_plainly(void)
{
	return write(client, head, strlen(head)) + write(client, body, strlen(body));
}

/* The request's first line is split between two messages. */
static long receive_messages(void)
{
	struct iovec parts[] = {{requests[0], 7}, {requests[1], sizeof requests[1]}};
	struct mmsghdr messages[] = {{.msg_hdr = {.msg_iov = parts, .msg_iovlen = 1}},
				     {.msg_hdr = {.msg_iov = parts + 1, .msg_iovlen = 1}}};

	return recvmmsg(client, messages, 2, 0, NULL) == 2 ? messages[1].msg_len : 0;
}

static long send_messages(void)
{
	struct iovec parts[] = {{head, strlen(head)}, {body, strlen(body)}};
	struct mmsghdr messages[] = {{.msg_hdr = {.msg_iov = parts, .msg_iovlen = 1}},
				     {.msg_hdr = {.msg_iov = parts + 1, .msg_iovlen = 1}}};

	return sendmmsg(client, messages, 2, 0);
}

/* The body goes from a file to a pipe, and from there to the socket. */
static long send_by_splice(void)
{
	static int file;

	if (!file && ((file = open("body", O_RDWR | O_CREAT, 0600)) < 0 || pipe(buffer)))
		return -1;
	if (write(client, head, strlen(head)) < 0 || splice(file, &(loff_t){0}, buffer[1], NULL, strlen(body), 0) < 0)
		return -1;
	return splice(buffer[0], NULL, client, NULL, strlen(body), 0);
}

static long complete(void)
{
	struct io_uring_cqe *completion;

	if (io_uring_submit(&ring) < 0 || io_uring_wait_cqe(&ring, &completion))
		return -1;
	const long result = completion->res;

	io_uring_cqe_seen(&ring, completion);
	return result;
}

static long receive_by_ring(void)
{
	io_uring_prep_recv(io_uring_get_sqe(&ring), client, requests[0], sizeof requests[0], 0);
	return complete();
}

/* The kernel chooses the buffer. */
static long receive_into_provided_buffer(void)
{
	static int turn;

	io_uring_prep_provide_buffers(io_uring_get_sqe(&ring), requests[turn++ % BUFFERS], sizeof requests[0], 1, 1, 0);
	complete();

	struct io_uring_sqe *submission = io_uring_get_sqe(&ring);

	io_uring_prep_recv(submission, client, NULL, sizeof requests[0], 0);
	submission->flags |= IOSQE_BUFFER_SELECT;
	submission->buf_group = 1;
	return complete();
}

static long send_by_ring(void)
{
	io_uring_prep_send(io_uring_get_sqe(&ring), client, head, strlen(head), 0);
	complete();
	io_uring_prep_writev(io_uring_get_sqe(&ring), client, &(struct iovec){body, strlen(body)}, 1, 0);
	return complete();
}

static const struct way {
	const char *name;
	long (*receive)(void), (*send)(void);
	int protocol;
} ways[] = {
	{"plain", receive_plainly, send_plainly, 0},
	{"messages", receive_messages, send_messages, 0},
	{"splice", receive_plainly, send_by_splice, 0},
	{"multipath", receive_plainly, send_plainly, MULTIPATH_TCP},
	{"uring", receive_by_ring, send_by_ring, 0},
	{"uring-buffers", receive_into_provided_buffer, send_by_ring, 0},
	{NULL, NULL, NULL, 0},
};

int main(int argc, char **argv)
{
	struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	const struct way *way = ways;
	socklen_t size = sizeof address;

	while (argc == 2 && way->name && strcmp(way->name, argv[1]) != 0)
		way++;
	const int listener = socket(AF_INET, SOCK_STREAM, way->protocol);

	if (!way->name || bind(listener, (void *)&address, size) || listen(listener, 8) ||
	    getsockname(listener, (void *)&address, &size) ||
	    (way->send == send_by_ring && io_uring_queue_init(8, &ring, 0)))
		return 2;
	printf("%d\n", ntohs(address.sin_port));
	fflush(stdout);
	client = accept(listener, NULL, NULL);
	setsockopt(client, IPPROTO_TCP, 1 /* TCP_NODELAY */, &(int){1}, sizeof(int));

	long spent_ns = 0;

	while (way->receive() > 0) {
		const long began = cpu_ns();

		while (cpu_ns() < began + 2000000)
			for (volatile int i = 0; i < 10000; i++)
				;
		usleep(3000);
		if (way->send() <= 0)
			return 1;
		spent_ns += cpu_ns() - began;
	}
	printf("%ld\n", spent_ns);
	return 0;
}
