/* Goes from an address to the socket that listens on it, and from a socket to the processes that serve it. */
#include "collectors/follow/survey.h"

#include <string.h>

bool is_system_service(const char *name)
{
	static const char *const names[] = {"systemd",	   "init",	  "inetd",    "xinetd",
					    "dbus-daemon", "dbus-broker", "rsyslogd", "syslog-ng"};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcmp(name, names[i]))
			return true;
	return !strncmp(name, "systemd-", strlen("systemd-"));
}

static const pid_list *all_processes(struct survey *survey)
{
	if (!survey->processes.count)
		proc_list_processes(&survey->processes);
	return &survey->processes;
}

struct namespace *survey_namespace_of(struct survey *survey, uint32_t pid)
{
	const uint64_t inode = proc_network_of(pid);
	bool added;

	if (!inode)
		return NULL;

	struct namespace *namespace = map_get(&survey->namespaces, &inode, sizeof inode, sizeof *namespace, &added);
	if (added)
		*namespace = (struct namespace){.inode = inode,
						.pid = inode == proc_network_of(getpid()) ? (uint32_t)getpid() : pid};
	return namespace;
}

struct map *survey_namespaces(struct survey *survey)
{
	if (!survey->has_all_namespaces) {
		const pid_list *processes = all_processes(survey);

		vec_for_each (pid, processes)
			survey_namespace_of(survey, *pid);
	}
	survey->has_all_namespaces = true;
	return &survey->namespaces;
}

/* As the kernel chooses: a listener on the very address first, then one on any of its family, then one on any at all.
 */
static int closeness(const struct endpoint *listener, const struct endpoint *to)
{
	const bool same_family = IN6_IS_ADDR_V4MAPPED(&listener->address) == IN6_IS_ADDR_V4MAPPED(&to->address);

	if (listener->port != to->port)
		return 0;
	if (!address_is_any(&listener->address))
		return IN6_ARE_ADDR_EQUAL(&listener->address, &to->address) ? 3 : 0;
	return same_family ? 2 : IN6_IS_ADDR_V4MAPPED(&to->address);
}

static void add_listeners(struct namespace *namespace, const struct endpoint *to, inode_list *out)
{
	const tcp_sockets *listeners = namespace_listeners(namespace);
	const size_t before = out->count;
	int best = 1;

	vec_for_each (listener, listeners) {
		int own = closeness(&listener->local, to);

		if (own > best)
			out->count = before;
		if (own >= best) {
			best = own;
			*vec_add(out) = listener->inode;
		}
	}
}

void survey_find_listeners(struct survey *survey, struct namespace *from, const struct endpoint *to, inode_list *out)
{
	struct namespace *owner = NULL;

	if (address_is_loopback(&to->address) || address_is_any(&to->address) ||
	    namespace_has_address(from, &to->address)) {
		add_listeners(from, to, out);
		return;
	}
	map_for_each (struct namespace, namespace, survey_namespaces(survey)) {
		if (!namespace_has_address(namespace, &to->address))
			continue;
		/* Separate networks may use the same address, and nothing here says which was meant. */
		if (owner)
			return;
		owner = namespace;
	}
	if (owner)
		add_listeners(owner, to, out);
}

static bool is_listening_port(struct namespace *namespace, uint32_t port)
{
	const tcp_sockets *listeners = namespace_listeners(namespace);

	vec_for_each (listener, listeners)
		if (listener->local.port == port)
			return true;
	return false;
}

static bool add_unix_listener(struct namespace *namespace, const struct unix_socket *accepted, inode_list *out)
{
	const unix_sockets *sockets = namespace_unix_streams(namespace);

	vec_for_each (socket, sockets) {
		if (socket->listening && socket->file == accepted->file &&
		    socket->name_length == accepted->name_length &&
		    !memcmp(socket->name, accepted->name, socket->name_length)) {
			*vec_add(out) = socket->inode;
			return true;
		}
	}
	return false;
}

/* Both ends of a connection are in the caller's namespace, but a listener with a file for its name may be in any. */
static void find_unix_callee(struct survey *survey, struct namespace *own, uint64_t inode, inode_list *out)
{
	const struct unix_socket *socket = namespace_find_unix(own, inode);
	const struct unix_socket *accepted = socket ? namespace_find_unix(own, socket->peer) : NULL;

	if (!accepted || !accepted->name_length || add_unix_listener(own, accepted, out) || !accepted->file)
		return;
	map_for_each (struct namespace, namespace, survey_namespaces(survey))
		if (namespace != own && add_unix_listener(namespace, accepted, out))
			return;
}

void survey_find_callees(struct survey *survey, uint32_t pid, inode_list *out)
{
	struct namespace *namespace = survey_namespace_of(survey, pid);
	inode_list held = {0};

	/* A socket for standard output leads to whatever keeps the logs. */
	proc_list_sockets(pid, STDERR_FILENO + 1, &held);
	if (namespace && held.count) {
		const tcp_sockets *connections = namespace_connections(namespace);

		vec_for_each (connection, connections)
			if (inodes_hold(&held, connection->inode) &&
			    !is_listening_port(namespace, connection->local.port))
				survey_find_listeners(survey, namespace, &connection->remote, out);
		vec_for_each (inode, &held)
			find_unix_callee(survey, namespace, *inode, out);
	}
	free(held.items);
}

static void find_holders(struct survey *survey, const inode_list *sockets, holder_list *out)
{
	const pid_list *processes = all_processes(survey);
	inode_list held = {0};

	vec_for_each (pid, processes) {
		held.count = 0;
		if (*pid != (uint32_t)getpid())
			proc_list_sockets(*pid, 0, &held);
		vec_for_each (inode, &held)
			if ((inode == held.items || inode[-1] != *inode) && inodes_hold(sockets, *inode) &&
			    !is_system_service(proc_facts(*pid).name))
				*vec_add(out) = (struct holder){*inode, *pid};
	}
	free(held.items);
}

static int by_holder(const void *left, const void *right)
{
	const struct holder *a = left, *b = right;

	return COMPARE(a->pid, b->pid) ?: COMPARE(a->inode, b->inode);
}

void survey_find_servers(struct survey *survey, inode_list *sockets, holder_list *out)
{
	holder_list holders = {0};

	inodes_sort(sockets);
	if (sockets->count)
		find_holders(survey, sockets, &holders);
	sort_items(holders.items, holders.count, sizeof *holders.items, by_holder);
	vec_for_each (holder, &holders) {
		const struct holder parent = {holder->inode, proc_facts(holder->pid).parent};

		if (!bsearch(&parent, holders.items, holders.count, sizeof parent, by_holder))
			*vec_add(out) = *holder;
	}
	free(holders.items);
}

void survey_clear(struct survey *survey)
{
	map_for_each (struct namespace, namespace, &survey->namespaces)
		namespace_clear(namespace);
	map_clear(&survey->namespaces);
	free(survey->processes.items);
	*survey = (struct survey){0};
}
