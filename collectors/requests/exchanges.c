/* The rules for receives and sends on accepted connections. */
#include "collectors/requests/exchanges.h"

#include "collectors/requests/goroutine.h"
#include "collectors/requests/pending.h"
#include "collectors/requests/tasks.h"
#include "collectors/requests/transfers.h"
#include "collectors/requests/waits.h"

#include "formats/base/clock.h"

#include <string.h>

#define NOTE_LATE_REPLY                                                                                                \
	"Some replies whose end no protocol showed went on after a pause of over a second. Those requests end at the " \
	"pause, and the rest is between requests."

#define LONGEST_USUAL_SEND_NS (50 * NS_PER_US)
/* An event loop rounds its timeouts to this. */
#define TIMER_SLACK_NS NS_PER_MS

static void touch(struct assembly *assembly, struct work *request)
{
	request->is_touched = true;
	STAILQ_INSERT_TAIL(&assembly->touched, request, next_touched);
}

static struct exchange *on_begin(void *owner)
{
	struct connection *connection = owner;
	struct assembly *assembly = connection->assembly;
	struct work *work = work_begin(assembly, ENTRY_REQUEST, 0, assembly->mover, assembly->now);

	work->label.port = connection->port;
	memcpy(work->label.peer, connection->peer, sizeof work->label.peer);
	work->entry.link = connection->link;
	work->entry.weight <<= assembly->halvings;
	connection->open++;
	connection->latest = work_refer(work);
	work->just_begun = true;
	touch(assembly, work);
	return &work->label.exchange;
}

static void on_part(void *owner, struct exchange *exchange)
{
	struct assembly *assembly = ((struct connection *)owner)->assembly;
	struct work *work = (struct work *)exchange;

	if (!work->is_touched)
		touch(assembly, work);
}

/* The slice that these bytes end has yet to be charged, so the end waits for exchanges_finish. */
static void on_end(void *owner, struct exchange *exchange, enum exchange_ending ending)
{
	struct connection *connection = owner;
	struct assembly *assembly = connection->assembly;
	struct work *work = (struct work *)exchange;

	/* Where the library's plain text is followed, the turns of its handshake are of no interest. */
	if (assembly->setup.reads_tls && !connection->plain.seen && exchange->handshake && connection->is_tls)
		ending = EXCHANGE_WITHDRAWN;
	connection->has_answered |= ending == EXCHANGE_ANSWERED;
	exchange->lossy |= connection->passed_over;
	connection->open--;
	work->told_ending = ending;
	STAILQ_INSERT_TAIL(&assembly->over, work, next_over);
	thread_has_answered(assembly, work);
}

static bool on_recall(void *owner, const struct statement_visitor *visitor)
{
	const struct assembly *assembly = ((struct connection *)owner)->assembly;
	const struct assembly_setup *setup = &assembly->setup;

	return !setup->recall || setup->recall(setup->context, assembly->mover->pid, assembly->now, visitor);
}

const struct conversation_listener exchanges_listener = {on_begin, on_part, on_end, on_recall};

void exchanges_finish(struct assembly *assembly, uint64_t time)
{
	struct work *request;

	for_each_touched (touched, assembly)
		touched->is_touched = touched->just_begun = false;
	STAILQ_INIT(&assembly->touched);
	while ((request = STAILQ_FIRST(&assembly->over))) {
		STAILQ_REMOVE_HEAD(&assembly->over, next_over);
		if (RARELY(assembly->closing) && request->told_ending == EXCHANGE_UNANSWERED)
			request->entry.flags |= ENTRY_UNFINISHED;
		work_end(assembly, request, request->told_ending, time ?: request->touched);
		work_release(assembly, request);
	}
}

static void take_up(struct thread *thread, struct connection *connection, struct work *request,
		    const struct transfer_event *transfer, const struct slice *call)
{
	struct entry_event *entry = &request->entry;
	const struct work *unread = connection->plain.unread;

	if (RARELY(unread)) {
		entry->event.time = unread->entry.event.time;
		entry->arrived = unread->entry.arrived;
		entry->queued_ready_ns = unread->entry.queued_ready_ns;
	} else {
		entry->event.time = call->began;
		entry->arrived = transfer->arrived;
		entry->queued_ready_ns = excess_of(thread->reading.ready_ns - call->ready_ns, thread->ready_at_idle);
	}
	thread_has_read(thread, request);
}

static void take_received(struct thread *thread, struct connection *connection, const struct transfer_event *transfer,
			  const struct slice_parts *parts)
{
	struct assembly *assembly = connection->assembly;
	struct work *first = STAILQ_FIRST(&assembly->touched), *last = NULL;

	thread->round += thread->sent_last;
	thread->sent_last = false;
	for_each_touched (request, assembly) {
		if (request->just_begun)
			take_up(thread, connection, request, transfer, &parts->call);
		if (RARELY(assembly->setup.contents->count))
			work_search(request, assembly->setup.contents, (const uint8_t *)(transfer + 1),
				    transfer->head_length, transfer->size);
		request->round = thread->round;
		last = request;
	}
	if (RARELY(thread->goroutine))
		goroutine_has_read(assembly, thread->goroutine);
	if (RARELY(connection->plain.unread) && first && !connection->plain.unread->claimant)
		thread_claim(assembly, thread, first, connection->plain.unread);
	thread_charge(assembly, thread, &parts->before, thread->context->current);
	thread_charge(assembly, thread, &parts->call, (struct owner){first, false});
	/* Which of several streams the server works on first does not show. */
	thread_turn_to(assembly, thread, (struct owner){last, last != first});
	work_replace(assembly, &connection->plain.unread, NULL);
}

/* With no hook before a send, its start is estimated from the slices that have been little else. */
static void cut_off_send(struct thread *thread, struct slice_parts *parts)
{
	struct slice *before = &parts->before, *call = &parts->call;
	const uint64_t cpu_ns = least_of(before->cpu_ns, slice_length(before));
	uint64_t *usual_ns = &thread->usual_send_ns;

	/* It falls quickly and rises slowly, since the other work in those slices can only add to them. */
	if (thread->sent_last && cpu_ns < LONGEST_USUAL_SEND_NS)
		*usual_ns = !*usual_ns || cpu_ns < *usual_ns ? (*usual_ns + cpu_ns) / 2
							     : *usual_ns + (cpu_ns - *usual_ns) / 8;
	const uint64_t send_ns = least_of(cpu_ns, *usual_ns);

	call->began = before->ended -= send_ns;
	call->cpu_ns = send_ns;
	before->cpu_ns -= send_ns;
}

/* Whose was the work that led up to a reply to `request`, in a thread that was last known to work for another or none.
 */
static struct owner owner_before_reply(struct assembly *assembly, struct thread *thread, struct work *request,
				       const struct slice *slice)
{
	const struct owner current = {work_resolve(thread->context->current.work), thread->context->current.inferred};

	const bool has_unclaimed =
		current.work && current.work->unclaimed && current.work->entry.event.time >= request->entry.event.time;
	/* Some loops read all that has come, and then answer it all. Others resume what they had set aside. */
	const bool is_resumed = request->entry.event.who.tid != thread->who.tid || request->round != thread->round;
	const bool has_own =
		work_is_open(current.work) && !current.inferred && !(is_resumed && thread_interleaves(thread));

	if (has_own || (!has_unclaimed && slice->began < request->entry.event.time))
		return current;
	/* A loop that something else has woken also runs the timers that are due by then. */
	if (has_unclaimed && current.work->timer_woke)
		waits_note_timer(assembly, thread, request, current.work->timer_woke);
	else if (is_resumed && !(has_unclaimed && current.work->calls) && !request->calls &&
		 thread->timer_awaited >= request->touched && thread->timer_due < slice->ended + TIMER_SLACK_NS)
		waits_note_timer(assembly, thread, request,
				 has_unclaimed ? current.work->entry.event.time : slice->began);
	if (has_unclaimed)
		thread_claim(assembly, thread, request, current.work);
	return (struct owner){request, true};
}

/* Of the requests that a send has bytes for, the one that the thread was working for, or else the first. */
static struct work *chief_of(const struct assembly *assembly, const struct work *current)
{
	for_each_touched (request, assembly)
		if (request == current)
			return request;
	return STAILQ_FIRST(&assembly->touched);
}

static void take_sent(struct thread *thread, struct connection *connection, struct slice_parts *parts, uint64_t late_ns)
{
	struct assembly *assembly = connection->assembly;

	if (RARELY(STAILQ_EMPTY(&assembly->touched))) {
		if (connection->expired)
			assembly->setup.note(assembly->setup.context, NOTE_LATE_REPLY);
		thread_charge_all(assembly, thread, *parts);
		return;
	}
	if (RARELY(tasks_are_seen(thread)) && !touches_several(assembly))
		tasks_answer(assembly, thread, STAILQ_FIRST(&assembly->touched));

	const struct owner current = {work_resolve(thread->context->current.work), thread->context->current.inferred};
	struct work *request = chief_of(assembly, current.work);
	const bool goes_on = request != current.work && work_is_open(current.work) && !current.inferred &&
			     !thread_interleaves(thread);

	if (RARELY(thread->goroutine))
		goroutine_has_answered(assembly, thread, parts->before.began);
	if (!slice_length(&parts->call) && (request != current.work || current.inferred))
		cut_off_send(thread, parts);
	thread_charge(assembly, thread, &parts->before,
		      request == current.work ? current
					      : owner_before_reply(assembly, thread, request, &parts->before));
	thread_charge(assembly, thread, &parts->call, (struct owner){request, false});
	for_each_touched (answered, assembly) {
		if (RARELY(answered->pending.first))
			pending_release(assembly, &answered->pending, (struct owner){answered, false}, UINT64_MAX);
		thread_has_answered(assembly, answered);
		work_depends_on(answered, thread->who.tid);
		work_stamp(answered, thread->time, late_ns);
	}
	thread->sent_last = true;
	/* A handler that writes to another client, as a chat's does, is still at work on its own request. */
	if (!goes_on)
		thread_turn_to(assembly, thread, (struct owner){request, false});
}

static void converse(struct thread *thread, struct connection *connection, const struct transfer_event *transfer,
		     bool sent)
{
	const uint8_t *head = (const uint8_t *)(transfer + 1);
	const struct payload payload = {
		sent, transfer->size, head, head + transfer->head_length, transfer->head_length, transfer->tail_length};

	connection->assembly->mover = &thread->who;
	if (RARELY(conversation_take(connection->conversation, &payload)))
		connection->assembly->setup.feedback->whole_sockets[transfer->inode % SOCKET_SLOTS] = transfer->inode;
}

static void settle(struct thread *thread, struct connection *connection, const struct transfer_event *transfer,
		   bool sent, struct slice_parts *parts, uint64_t late_ns)
{
	if (sent)
		take_sent(thread, connection, parts, late_ns);
	else
		take_received(thread, connection, transfer, parts);
	connection->expired = false;
	exchanges_finish(connection->assembly, thread->time);
}

/* It is compiled once for each direction, with all that it calls here, so that neither tests `sent`. */
static inline void take_own_bytes(struct thread *thread, struct connection *connection,
				  const struct transfer_event *transfer, bool sent)
{
	struct slice_parts parts;

	thread_use(thread, connection, transfer, sent);
	converse(thread, connection, transfer, sent);
	thread_end_transfer(thread, transfer, sent, &parts);
	settle(thread, connection, transfer, sent, &parts, transfer->late_ns);
}

__attribute__((flatten)) void exchanges_receive(struct thread *thread, struct connection *connection,
						const struct transfer_event *transfer)
{
	take_own_bytes(thread, connection, transfer, false);
}

__attribute__((flatten)) void exchanges_send(struct thread *thread, struct connection *connection,
					     const struct transfer_event *transfer)
{
	take_own_bytes(thread, connection, transfer, true);
}

void exchanges_take(struct thread *thread, struct connection *connection, const struct transfer_event *transfer,
		    struct slice_parts *parts, uint64_t late_ns)
{
	const bool sent = transfer->kind == TRANSFER_SENT;

	converse(thread, connection, transfer, sent);
	settle(thread, connection, transfer, sent, parts, late_ns);
}
