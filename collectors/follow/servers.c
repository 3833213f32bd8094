/* Finds the process behind each listening port, in every network namespace. */
#include "collectors/follow/servers.h"

#include "collectors/follow/survey.h"

#include <errno.h>
#include <string.h>

static int by_place(const void *left, const void *right)
{
	const struct server *a = left, *b = right;

	return COMPARE(a->network, b->network) ?: COMPARE(a->port, b->port) ?: COMPARE(a->pid, b->pid);
}

/* A server may have several sockets on a port: one for each family, or one for each worker. */
static void drop_repeats(server_list *servers)
{
	size_t kept = 0;

	sort_items(servers->items, servers->count, sizeof *servers->items, by_place);
	vec_for_each (server, servers)
		if (!kept || by_place(server, &servers->items[kept - 1]))
			servers->items[kept++] = *server;
	servers->count = kept;
}

/* Returns how many sockets listen, of which txprof may not see every holder. */
static size_t find_servers(uint32_t port, server_list *out)
{
	__attribute__((cleanup(survey_clear))) struct survey survey = {0};
	__attribute__((cleanup(map_clear))) struct map places = {0};
	const uint64_t own = proc_network_of(getpid());
	inode_list sockets = {0};
	holder_list holders = {0};

	map_for_each (struct namespace, namespace, survey_namespaces(&survey)) {
		const tcp_sockets *listeners = namespace_listeners(namespace);

		vec_for_each (listener, listeners) {
			if (port && listener->local.port != port)
				continue;
			*vec_add(&sockets) = listener->inode;
			*(struct server *)map_get(&places, &listener->inode, sizeof listener->inode,
						  sizeof(struct server), NULL) =
				(struct server){.port = listener->local.port,
						.network = namespace->inode == own ? 0 : namespace->inode};
		}
	}
	survey_find_servers(&survey, &sockets, &holders);
	vec_for_each (holder, &holders) {
		AUTO_FREE char *name = proc_describe(holder->pid);
		struct server *server = vec_add(out);

		*server = *(struct server *)map_find(&places, &holder->inode, sizeof holder->inode);
		server->pid = holder->pid;
		snprintf(server->name, sizeof server->name, "%s", name);
	}
	drop_repeats(out);
	free(sockets.items);
	free(holders.items);
	return map_count(&places);
}

void servers_list(server_list *out)
{
	find_servers(0, out);
}

static int select_port(struct selection *selection, uint32_t port, server_list *servers, struct error *err)
{
	const size_t sockets = find_servers(port, servers);

	if (!sockets)
		return error_remedy(err, error_set(err, ESRCH, "--port: nothing listens on TCP port %u", port),
				    "'txprof why' lists the servers that are listening");
	if (!servers->count)
		return error_remedy(err,
				    error_set(err, ESRCH, "--port: no server that txprof can see holds port %u", port),
				    geteuid() ? "run it with sudo"
					      : "if systemd starts the server on demand, send it a request first");

	const struct server *first = servers->items, *last = first + servers->count - 1;
	if (first->network && first->network != last->network)
		return error_remedy(err,
				    error_set(err, ENOTUNIQ,
					      "--port: servers in several network namespaces listen on port %u", port),
				    "choose one with --pid; 'txprof why' lists them");
	vec_for_each (server, servers)
		if (server->network == first->network)
			*vec_add(&selection->pids) = server->pid;
	return 0;
}

int servers_select(struct run_options *options, struct error *err)
{
	int result = 0;

	vec_for_each (port, &options->ports) {
		server_list servers = {0};

		result = result ?: select_port(&options->selection, *port, &servers, err);
		free(servers.items);
	}
	return result;
}
