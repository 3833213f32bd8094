/* HTTP/2, and so gRPC: a request is a stream, from its first frame until the server ends it or either side resets it.
 */
#include "collectors/protocols/http2.h"

#include "collectors/protocols/http2_frame.h"
#include "collectors/protocols/http2_streams.h"

#include <sys/param.h>

#define PREFACE "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
#define FIRST_TABLE_SIZE 4096
#define LONGEST_BLOCK 65536
#define MOST_MISSED_STREAMS 100000
#define MOST_STRAY_PAYLOADS 64

#define LIMIT_BOTH_WAYS                                                                                                \
	"an HTTP/2 or gRPC stream that carries messages both ways is one request for as long as it is open"

/* One direction of the connection. */
struct side {
	struct hpack_table table;
	struct held block; /* of headers, while it has not ended */
	struct frame frame;
	uint64_t owed;	       /* of the frame */
	uint32_t block_stream; /* that the block names or answers, or 0 */
	uint32_t witness;      /* after unseen frames: if the next block is for this stream, they held none; else 0 */
	enum {
		AT_HEADER,
		IN_PREFACE,
		IN_CONTENT,
		IN_REST,
		LOST
	} place : 8;
	bool in_block, block_ends_stream;
	bool block_is_cut; /* so that the rest of it means nothing */
};

struct http2 {
	struct side sides[2]; /* received, and sent */
	struct streams streams;
	uint32_t payload; /* the last that was taken */
	uint8_t strays;	  /* payloads in a row, with no stream open, in which no frame of the client's was found */
	bool began;	  /* the client's first bytes have been looked at */
};

static enum recognition recognise(const struct opening *opening)
{
	struct span bytes = opening->bytes;

	if (span_may_begin(bytes, PREFACE, strlen(PREFACE)))
		return bytes.length >= strlen(PREFACE) ? RECOGNISED_SURELY : RECOGNISED_NOT_YET;
	if (opening->first || *bytes.text)
		return RECOGNISED_NOT;
	struct frame_chain chain = frame_chain(bytes, false, UINT32_MAX);

	if (chain.broken)
		return RECOGNISED_NOT;
	if (chain.has_headers && (chain.end == opening->size || chain.count > 1 || opening->size >= LONGEST_OPENING))
		return RECOGNISED_SURELY;
	return chain.end == opening->size || chain.count > 1 ? RECOGNISED_PERHAPS : RECOGNISED_NOT_YET;
}

/* Blocks of headers. */

static void forget_headers(struct conversation *conversation, struct http2 *http2, bool sent)
{
	hpack_table_clear(&http2->sides[sent].table, conversation_room(conversation));
	http2->sides[sent].witness = 0;
	if (!sent)
		streams_forget_unseen_paths(&http2->streams);
}

static void read_block(struct conversation *conversation, struct http2 *http2, bool sent, struct span block, bool whole)
{
	struct side *side = &http2->sides[sent];
	struct http2_shared *shared = conversation_shared(conversation);
	struct hpack_reader reader = {&shared->decoder, &side->table, conversation_room(conversation), block};
	struct stream *stream = streams_find(&http2->streams, side->block_stream);
	bool sound = sent ? stream_read_reply(conversation, stream, &reader, side->block_ends_stream)
			  : stream_read_request(conversation, &http2->streams, whole || block.length ? stream : NULL,
						&reader);

	if (!sound || !whole)
		forget_headers(conversation, http2, sent);
	held_clear(&side->block, conversation_room(conversation));
	side->block_is_cut = !whole;
}

/* What is left of a frame's content without its padding and other fields. */
static struct span fragment_of(struct frame frame, struct span content)
{
	size_t before = 0, padding = 0;

	if (frame.type != FRAME_CONTINUATION && frame.flags & FRAME_PADDED && content.length) {
		padding = (uint8_t)*content.text;
		before++;
	}
	before += frame.type == FRAME_PUSH_PROMISE ? 4 : frame.flags & FRAME_HAS_PRIORITY ? 5 : 0;
	content.length = MIN(content.length, frame.length - MIN(padding, frame.length));
	return span_after(content, before);
}

static void read_fragment(struct conversation *conversation, struct http2 *http2, bool sent, struct span content)
{
	struct side *side = &http2->sides[sent];
	struct span fragment = fragment_of(side->frame, content);
	bool whole = content.length == side->frame.length, last = side->frame.flags & FRAME_END_HEADERS;

	if (side->block_is_cut)
		return;
	if (!side->block.length && (last || !whole)) {
		read_block(conversation, http2, sent, fragment, whole);
		return;
	}
	whole &= side->block.length + fragment.length <= LONGEST_BLOCK &&
		 held_add(&side->block, conversation_room(conversation), fragment);
	if (last || !whole)
		read_block(conversation, http2, sent, (struct span){side->block.bytes, side->block.length}, whole);
}

/* Frames. */

static bool has_fragment(struct frame frame)
{
	return frame.type == FRAME_HEADERS || frame.type == FRAME_PUSH_PROMISE || frame.type == FRAME_CONTINUATION;
}

static void lose_place(struct conversation *conversation, struct http2 *http2, bool sent)
{
	struct side *side = &http2->sides[sent];

	held_clear(&side->block, conversation_room(conversation));
	if (side->in_block || (!sent && !http2->streams.highest))
		forget_headers(conversation, http2, sent);
	else if (!sent)
		side->witness = http2->streams.highest + 2;
	http2->streams.missed |= !sent && !side->witness;
	side->place = LOST;
	side->in_block = false;
}

/* Some of the server's frames went unseen. If all that it could have sent is one body, its table is still good. */
static void miss_replies(struct conversation *conversation, struct http2 *http2)
{
	const struct streams *streams = &http2->streams;
	uint32_t *witness = &http2->sides[1].witness;

	if (streams->count == 1 && streams->open->replying && (!*witness || *witness == streams->open->id))
		*witness = streams->open->id;
	else
		forget_headers(conversation, http2, true);
	streams_miss_replies(conversation, &http2->streams, true);
}

/* The frame begins a block, or ends a reply. */
static void hear_witness(struct conversation *conversation, struct http2 *http2, bool sent, struct frame frame)
{
	uint32_t witness = http2->sides[sent].witness;

	http2->sides[sent].witness = 0;
	if (!witness || witness == frame.stream)
		return;
	forget_headers(conversation, http2, sent);
	http2->streams.missed |= !sent;
}

/* The open stream whose request or reply the frame is part of, or NULL. */
static struct stream *stream_of(const struct http2 *http2, struct frame frame)
{
	return frame.type == FRAME_DATA || frame.type == FRAME_RST_STREAM || has_fragment(frame)
		       ? streams_find(&http2->streams, frame.stream)
		       : NULL;
}

static void begin_frame(struct conversation *conversation, struct http2 *http2, bool sent, struct frame frame)
{
	struct side *side = &http2->sides[sent];
	bool begins = !sent && frame.type == FRAME_HEADERS && frame.stream > http2->streams.highest;

	side->frame = frame;
	side->owed = frame.length;
	side->place = has_fragment(frame) || frame.type == FRAME_RST_STREAM ? IN_CONTENT : IN_REST;
	if (has_fragment(frame) || (sent && frame.type == FRAME_DATA && frame.flags & FRAME_END_STREAM))
		hear_witness(conversation, http2, sent, frame);
	if (begins) {
		streams_begin(conversation, &http2->streams, frame.stream, NULL);
		conversation_confirm(conversation);
	}
	if (frame.type == FRAME_CONTINUATION) {
		side->block_is_cut |= !side->in_block;
	} else if (has_fragment(frame)) {
		side->block.length = 0;
		side->block_stream = begins || (sent && frame.type == FRAME_HEADERS) ? frame.stream : 0;
		side->block_ends_stream = frame.flags & FRAME_END_STREAM;
		side->block_is_cut = false;
		side->in_block = true;
	}
}

static void end_frame(struct conversation *conversation, struct http2 *http2, bool sent)
{
	struct side *side = &http2->sides[sent];
	struct frame frame = side->frame;
	bool ends_block = has_fragment(frame) && frame.flags & FRAME_END_HEADERS;
	bool ends_stream = frame.type == FRAME_DATA ? frame.flags & FRAME_END_STREAM
						    : ends_block && side->in_block && side->block_ends_stream;
	struct stream *stream = sent && ends_stream ? streams_find(&http2->streams, frame.stream) : NULL;

	side->place = AT_HEADER;
	side->in_block &= !ends_block;
	if (stream)
		streams_end(conversation, &http2->streams, stream, EXCHANGE_ANSWERED);
}

/* Extensions may add types of frame, which are skipped. Text is not mistaken for one, since its stream would be huge.
 */
static bool is_frame(const struct http2 *http2, struct frame frame, bool sent)
{
	if (frame.type > FRAME_CONTINUATION)
		return frame.stream <= http2->streams.highest && frame.length <= LONGEST_BLOCK;
	return frame_is_plausible(frame, sent) && (!sent || !http2->streams.highest || frame.stream % 2 == 0 ||
						   frame.stream <= http2->streams.highest + MOST_MISSED_STREAMS);
}

static void read_header(struct conversation *conversation, struct http2 *http2, struct input *input)
{
	struct span header;
	enum gathered gathered = input_bytes(input, FRAME_HEADER, &header);

	if (gathered == GATHERED_WHOLE && is_frame(http2, frame_at(header.text), input->sent)) {
		begin_frame(conversation, http2, input->sent, frame_at(header.text));
	} else if (gathered != GATHERED_PART) {
		lose_place(conversation, http2, input->sent);
		if (input->sent)
			miss_replies(conversation, http2);
	}
}

static void take_part(struct conversation *conversation, struct stream *stream, struct frame frame, bool sent)
{
	/* A reset may be all that is heard of a stream that had ended unseen. */
	if (frame.type == FRAME_RST_STREAM && stream->exchange->open_ended)
		return;
	stream_part(conversation, stream);
	if (frame.type == FRAME_RST_STREAM)
		return;
	if (sent) {
		stream->replying = true;
		stream->exchange->open_ended = false;
	} else if (stream->replying && frame.type == FRAME_DATA && frame.length) {
		stream->exchange->limit = stream->exchange->limit ?: LIMIT_BOTH_WAYS;
	}
}

static void read_content(struct conversation *conversation, struct http2 *http2, struct input *input,
			 struct stream *stream)
{
	struct side *side = &http2->sides[input->sent];
	struct span content;

	if (input_bytes(input, MIN(side->frame.length, LONGEST_BLOCK), &content) == GATHERED_PART)
		return;
	side->owed -= content.length;
	side->place = IN_REST;
	if (has_fragment(side->frame))
		read_fragment(conversation, http2, input->sent, content);
	else if (stream)
		streams_reset(conversation, &http2->streams, stream,
			      content.length == 4 ? big_endian((const uint8_t *)content.text, 4) : UINT32_MAX,
			      input->sent);
}

/* Returns false once the client's bytes have long ceased to look like HTTP/2. */
static bool find_place(struct conversation *conversation, struct http2 *http2, struct input *input, bool at_start)
{
	uint32_t highest = http2->streams.highest ? http2->streams.highest + MOST_MISSED_STREAMS : UINT32_MAX;
	uint64_t left = input_left(input);
	bool found = frame_find(input, highest, at_start);

	if (found)
		http2->sides[input->sent].place = AT_HEADER;
	if (input->sent && input_left(input) < left)
		miss_replies(conversation, http2);
	if (!input->sent)
		http2->strays = found || http2->streams.count ? 0 : http2->strays + 1;
	return http2->strays < MOST_STRAY_PAYLOADS;
}

static void begin_connection(struct http2 *http2, const struct input *input)
{
	http2->began = true;
	if (!span_begins(input->seen, "P"))
		return;
	http2->sides[0].place = IN_PREFACE;
	http2->sides[0].owed = strlen(PREFACE);
	for (size_t i = 0; i < 2; i++)
		http2->sides[i].table.size = http2->sides[i].table.size ?: FIRST_TABLE_SIZE;
}

static bool take(struct conversation *conversation, void *state, struct input *input)
{
	struct http2 *http2 = state;
	struct side *side = &http2->sides[input->sent];
	bool at_start = http2->payload != conversation_payload(conversation);

	http2->payload = conversation_payload(conversation);
	if (!input->sent && !http2->began)
		begin_connection(http2, input);
	if (side->place == LOST)
		return find_place(conversation, http2, input, at_start);
	if (side->place == IN_PREFACE) {
		if (input_skip_owed(input, &side->owed))
			side->place = AT_HEADER;
		return true;
	}
	if (side->place == AT_HEADER)
		read_header(conversation, http2, input);
	if (side->place == AT_HEADER || side->place == LOST)
		return true;
	struct stream *stream = stream_of(http2, side->frame);

	if (stream)
		take_part(conversation, stream, side->frame, input->sent);
	if (side->place == IN_CONTENT)
		read_content(conversation, http2, input, stream);
	if (side->place == IN_REST && input_skip_owed(input, &side->owed))
		end_frame(conversation, http2, input->sent);
	return true;
}

static bool survive_loss(struct conversation *conversation, void *state)
{
	struct http2 *http2 = state;

	for (uint32_t i = 0; i < http2->streams.count; i++)
		http2->streams.open[i].exchange->lossy = true;
	streams_miss_replies(conversation, &http2->streams, false);
	lose_place(conversation, http2, false);
	lose_place(conversation, http2, true);
	forget_headers(conversation, http2, true);
	http2->began = true;
	return true;
}

static void expire(struct conversation *conversation, void *state)
{
	streams_end_open(conversation, &((struct http2 *)state)->streams, false);
}

static void clear(struct conversation *conversation, void *state)
{
	struct http2 *http2 = state;

	for (size_t sent = 0; sent < 2; sent++) {
		held_clear(&http2->sides[sent].block, conversation_room(conversation));
		forget_headers(conversation, http2, sent);
	}
	streams_end_open(conversation, &http2->streams, true);
	*http2 = (struct http2){0};
}

static void clear_shared(void *shared)
{
	hpack_decoder_clear(&((struct http2_shared *)shared)->decoder);
}

void http2_upgrade(struct conversation *conversation)
{
	struct exchange *exchange = batch_release(conversation);
	struct http2 *http2 = conversation_switch(conversation, &protocol_http2);

	exchange->status = NULL;
	streams_begin(conversation, &http2->streams, 1, exchange);
}

const struct protocol protocol_http2 = {
	.state_size = sizeof(struct http2),
	.shared_size = sizeof(struct http2_shared),
	.takes_over = true,
	.needs_all_bytes = true,
	.recognise = recognise,
	.take = take,
	.survive_loss = survive_loss,
	.expire = expire,
	.forget_place = clear,
	.clear = clear,
	.clear_shared = clear_shared,
};
