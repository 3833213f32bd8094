/* Keeps the open streams of an HTTP/2 connection, and names them from their headers. */
#include "collectors/protocols/http2_streams.h"

#include "collectors/protocols/http_fields.h"
#include "formats/base/memory.h"

#include <nghttp2/nghttp2.h>

#define MOST_STREAMS 4096
#define FEW_STREAMS 4
#define PSEUDO_HEADERS 4 /* a request begins with its method, scheme, authority and path, in any order */
#define MOST_UNSEEN_PATHS 100
#define MOST_UNSEEN_PATHS_EACH 32
#define HIGHEST_GRPC_CODE 16

#define LIMIT_FRAMES_UNSEEN                                                                                            \
	"some HTTP/2 frames could not be seen, so streams may be missing, and those that were open may end too "       \
	"early or too late"
#define LIMIT_UNSEEN_PATH                                                                                              \
	"HTTP/2 sends a path in full only once for each connection; one that was sent before the run is named "        \
	"\"unseen path\", with a number for each connection and path, and its errors may be unseen too. Reconnect "    \
	"the clients during the run"
#define LIMIT_UNSEEN_STATUS                                                                                            \
	"HTTP/2 sends most statuses in full only once for each connection, so one that was sent before the run is "    \
	"unknown, and is not counted as an error. Reconnect the clients during the run"
#define LIMIT_STATUS_BY_FORM                                                                                           \
	"on HTTP/2 connections older than the run, a small number in a reply's last headers is taken for gRPC's "      \
	"status"

/* Paths that the connection knows only by the unseen entries that stand for them. */
struct unseen_paths {
	unsigned count;
	struct {
		uint64_t entries;
		const char *method, *verb;
	} paths[MOST_UNSEEN_PATHS_EACH];
};

struct stream *streams_find(const struct streams *streams, uint32_t id)
{
	for (uint32_t low = 0, high = streams->count; low < high;) {
		uint32_t middle = (low + high) / 2;

		if (streams->open[middle].id == id)
			return &streams->open[middle];
		if (streams->open[middle].id < id)
			low = middle + 1;
		else
			high = middle;
	}
	return NULL;
}

static void mark_uncertain(struct exchange *exchange)
{
	exchange->lossy = true;
	exchange->limit = LIMIT_FRAMES_UNSEEN;
}

static void end_unfinished(struct conversation *conversation, struct exchange *exchange)
{
	conversation_end(conversation, exchange, exchange->open_ended ? EXCHANGE_ANSWERED : EXCHANGE_UNANSWERED);
}

static void take_out(struct streams *streams, struct stream *stream)
{
	memmove(stream, stream + 1, (streams->open + --streams->count - stream) * sizeof *stream);
	if (!streams->count && streams->room > FEW_STREAMS) {
		free(TAKE(streams->open));
		streams->room = 0;
	}
}

/* One that may have ended unseen goes first. */
static void drop_oldest(struct conversation *conversation, struct streams *streams)
{
	struct stream *oldest = streams->open;

	for (uint32_t i = 0; i < streams->count && !oldest->exchange->open_ended; i++)
		if (streams->open[i].exchange->open_ended)
			oldest = &streams->open[i];
	oldest->exchange->lossy = true;
	end_unfinished(conversation, oldest->exchange);
	take_out(streams, oldest);
}

struct stream *streams_begin(struct conversation *conversation, struct streams *streams, uint32_t id,
			     struct exchange *exchange)
{
	if (streams->count == MOST_STREAMS)
		drop_oldest(conversation, streams);
	if (streams->count == streams->room) {
		streams->room = streams->room ? streams->room * 4 : FEW_STREAMS;
		streams->open = xrealloc(streams->open, streams->room, sizeof *streams->open);
	}
	struct stream *stream = &streams->open[streams->count++];

	*stream = (struct stream){exchange ?: conversation_begin(conversation), id,
				  .payload = conversation_payload(conversation)};
	stream->exchange->commands = 1;
	if (streams->missed)
		mark_uncertain(stream->exchange);
	streams->missed = false;
	streams->highest = id;
	return stream;
}

void stream_part(struct conversation *conversation, struct stream *stream)
{
	if (stream->payload != conversation_payload(conversation))
		conversation_part(conversation, stream->exchange);
	stream->payload = conversation_payload(conversation);
}

void streams_end(struct conversation *conversation, struct streams *streams, struct stream *stream,
		 enum exchange_ending ending)
{
	conversation_end(conversation, stream->exchange, ending);
	take_out(streams, stream);
}

void streams_miss_replies(struct conversation *conversation, struct streams *streams, bool now)
{
	for (uint32_t i = 0; i < streams->count; i++) {
		struct stream *stream = &streams->open[i];

		/* One that has not been heard of since an earlier gap most likely ended in that. */
		if (now && (!stream->exchange->open_ended || streams->count == 1))
			stream_part(conversation, stream);
		stream->exchange->open_ended = true;
	}
}

void streams_forget_unseen_paths(struct streams *streams)
{
	free(TAKE(streams->unseen_paths));
}

void streams_end_open(struct conversation *conversation, struct streams *streams, bool all)
{
	uint32_t kept = 0;

	for (uint32_t i = 0; i < streams->count; i++) {
		struct exchange *exchange = streams->open[i].exchange;

		if (exchange->open_ended)
			mark_uncertain(exchange);
		if (all || exchange->open_ended)
			end_unfinished(conversation, exchange);
		else
			streams->open[kept++] = streams->open[i];
	}
	streams->count = kept;
	if (all) {
		free(streams->open);
		streams_forget_unseen_paths(streams);
		*streams = (struct streams){0};
	}
}

/* An entry's place means something only on its own connection, so no two connections share a number. */
static const char *name_unseen_path(struct conversation *conversation, struct streams *streams, const char *method,
				    uint64_t entries)
{
	struct http2_shared *shared = conversation_shared(conversation);
	struct unseen_paths *known = streams->unseen_paths;
	char name[LONGEST_METHOD + sizeof " (unseen path 4294967295)"];

	for (unsigned i = 0; known && i < known->count; i++)
		if (known->paths[i].entries == entries && known->paths[i].method == method)
			return known->paths[i].verb;
	bool numbered = shared->unseen_paths < MOST_UNSEEN_PATHS && (!known || known->count < MOST_UNSEEN_PATHS_EACH);
	int length = snprintf(name, sizeof name, numbered ? "%s (unseen path %u)" : "%s (unseen path)",
			      method ?: "HTTP/2", shared->unseen_paths + 1);
	const char *verb = conversation_intern(conversation, TEXT_VERB, (struct span){name, length}) ?: method;

	if (numbered) {
		shared->unseen_paths++;
		known = streams->unseen_paths = known ?: xcalloc(1, sizeof *known);
		known->paths[known->count].entries = entries;
		known->paths[known->count].method = method;
		known->paths[known->count++].verb = verb;
	}
	return verb;
}

bool stream_read_request(struct conversation *conversation, struct streams *streams, struct stream *stream,
			 struct hpack_reader *block)
{
	struct exchange *exchange = stream ? stream->exchange : NULL;
	bool has_path = false, has_method = false, has_unseen = false;
	uint64_t unseen_entries = 0;
	struct field field;
	int result;

	for (unsigned place = 0; (result = hpack_next(block, &field)) > 0; place++) {
		if (!exchange)
			continue;
		if (field.kind == FIELD_METHOD) {
			exchange->verb = http_method(conversation, field.value);
			has_method = true;
		} else if (field.kind == FIELD_PATH && !has_path) {
			exchange->path = http_path(field.value, !field.cut);
			has_path = true;
		} else if (field.kind == FIELD_TRACEPARENT || field.kind == FIELD_UNNAMED) {
			http_set_trace_id(exchange, field.value); /* nothing else has its form */
		} else if (field.kind == FIELD_UNSEEN && place < PSEUDO_HEADERS) {
			unseen_entries = unseen_entries << 16 | (field.entry & 0xffff);
			has_unseen = true;
		}
	}
	if (!exchange)
		return !result;
	if (has_unseen && !has_path) {
		exchange->verb = name_unseen_path(conversation, streams, exchange->verb, unseen_entries);
		exchange->limit = exchange->limit ?: LIMIT_UNSEEN_PATH;
	} else if (has_unseen && !has_method) {
		exchange->verb = conversation_text(conversation, "HTTP/2");
	} else if (!has_path && !has_method && !result) {
		streams_end(conversation, streams, stream,
			    EXCHANGE_WITHDRAWN); /* trailers of a stream older than the run */
		return true;
	}
	if (!exchange->verb)
		free(TAKE(exchange->path));
	return !result;
}

static bool set_grpc_status(struct conversation *conversation, struct exchange *exchange, struct span value)
{
	static const char codes[HIGHEST_GRPC_CODE + 1][3] = {"0", "1",	"2",  "3",  "4",  "5",	"6",  "7", "8",
							     "9", "10", "11", "12", "13", "14", "15", "16"};
	uint64_t code;

	if (!span_number(value, &code) || code > HIGHEST_GRPC_CODE)
		return false;
	exchange->status = conversation_text(conversation, codes[code]);
	exchange->failed = code;
	return true;
}

static bool may_be_grpc(const struct exchange *exchange)
{
	return exchange->status && !strcmp(exchange->status, "200") && exchange->verb &&
	       !strncmp(exchange->verb, "POST", strlen("POST"));
}

bool stream_read_reply(struct conversation *conversation, struct stream *stream, struct hpack_reader *block, bool last)
{
	struct exchange *exchange = stream ? stream->exchange : NULL;
	bool named = false, by_form = false, has_unseen = false, has_status = false;
	struct field field;
	unsigned code;
	int result;

	while ((result = hpack_next(block, &field)) > 0) {
		if (!exchange)
			continue;
		if (field.kind == FIELD_STATUS) {
			has_status = true;
			if ((code = http_status_code(field.value)) >= 200)
				http_set_status(conversation, exchange, code);
		} else if (field.kind == FIELD_GRPC_STATUS) {
			named = set_grpc_status(conversation, exchange, field.value);
		} else if (field.kind == FIELD_UNNAMED && last && !named && !by_form) {
			by_form = set_grpc_status(conversation, exchange, field.value);
		}
		has_unseen |= field.kind == FIELD_UNSEEN;
	}
	if (!exchange || named)
		return !result;
	if (by_form) {
		exchange->limit = exchange->limit ?: LIMIT_STATUS_BY_FORM;
	} else if (has_unseen && !exchange->failed && (!has_status || (last && may_be_grpc(exchange)))) {
		/* In a reply's last headers it may be gRPC's status that is unknown, and "200" says nothing of that. */
		exchange->status = NULL;
		exchange->limit = exchange->limit ?: LIMIT_UNSEEN_STATUS;
	}
	return !result;
}

/* A client also resets a stream when it has heard enough, so that is a failure only if it had heard nothing. */
void streams_reset(struct conversation *conversation, struct streams *streams, struct stream *stream, uint32_t error,
		   bool sent)
{
	struct exchange *exchange = stream->exchange;

	if (exchange->open_ended) {
		mark_uncertain(exchange);
		streams_end(conversation, streams, stream, EXCHANGE_ANSWERED);
		return;
	}
	if (!exchange->failed && (sent || !stream->replying)) {
		exchange->status = conversation_text(conversation, nghttp2_http2_strerror(error));
		exchange->failed = true;
	}
	streams_end(conversation, streams, stream, EXCHANGE_UNANSWERED);
}
