/*
 * An event loop that hands requests to a pool of threads. No socket shows which request a worker has taken from the
 * queue, so the markers of txprof.h say it: `txprof run rc --entry marker` then follows each job across threads.
 */
#include "reservations.h"

#include <sys/queue.h>
#include <txprof.h>

#define WORKERS 3

struct job {
	struct connection *connection;
	struct request request;
	STAILQ_ENTRY(job) link;
};

static STAILQ_HEAD(, job) queue = STAILQ_HEAD_INITIALIZER(queue);
static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t queue_filled = PTHREAD_COND_INITIALIZER;

/* A marker's id need only differ from those of the other open jobs, as an address does. */
static uint64_t id_of(const struct job *job)
{
	return (uintptr_t)job;
}

/* Queues the connection's next request, or waits for one. Replies stay in order, as it has one job at a time. */
static void submit_next(struct connection *connection)
{
	struct request request;

	if (!connection_take(connection, &request)) {
		loop_watch_again(connection);
		return;
	}
	struct job *job = malloc(sizeof *job);
	if (!job)
		err(1, "cannot make a job");
	*job = (struct job){.connection = connection, .request = request};

	txprof_begin(id_of(job), route_name(&request));
	txprof_set_owner(id_of(job), request.agency);
	txprof_suspend(id_of(job)); /* before a worker can see it */

	pthread_mutex_lock(&queue_lock);
	STAILQ_INSERT_TAIL(&queue, job, link);
	pthread_mutex_unlock(&queue_lock);
	pthread_cond_signal(&queue_filled);
}

static struct job *take_job(void)
{
	pthread_mutex_lock(&queue_lock);
	while (STAILQ_EMPTY(&queue))
		pthread_cond_wait(&queue_filled, &queue_lock);
	struct job *job = STAILQ_FIRST(&queue);
	STAILQ_REMOVE_HEAD(&queue, link);
	pthread_mutex_unlock(&queue_lock);
	return job;
}

static void *work(void *unused)
{
	for (;;) {
		struct job *job = take_job();

		txprof_resume(id_of(job));
		serve_request(job->connection, &job->request);
		txprof_end(id_of(job));

		submit_next(job->connection);
		free(job);
	}
	return unused;
}

void serve_with_pool(int listener)
{
	for (int i = 0; i < WORKERS; i++)
		start_thread(work, NULL);
	run_loop(listener, submit_next);
}
