/* Writes the parts of scripted requests. */
#include "tests/unit/chain_fixture.h"

static uint64_t turn;

void script_turns(void (*write_turn)(bool slow))
{
	script_begin((struct plot){.analyses = "ei,rc"});
	for (turn = 1; turn <= TURNS; turn++)
		write_turn(turn <= SLOW_TURNS);
	script_end();
}

uint64_t at_us(uint64_t us)
{
	return START + turn * SECOND + us * US;
}

uint64_t id_of(struct part part)
{
	return part.action ? turn * 1000 + part.tid : 0;
}

uint32_t context_of(struct part part)
{
	return CONTEXT(.program = part.program, .pid = (unsigned char)part.program[0], .action = part.action,
		       .kind = part.action ? ENTRY_REQUEST : ENTRY_PROCESS, .peer = part.action ? "10.0.0.9" : NULL);
}

void write_part(struct part part, uint64_t from_us, uint64_t to_us, struct record_entry entry)
{
	const uint64_t elapsed_ns = (to_us - from_us) * US;
	const uint64_t whole_turn[] = {entry.tid ?: part.tid, entry.queued_ns, elapsed_ns - entry.queued_ns};

	entry.time = at_us(from_us);
	entry.context = context_of(part);
	entry.entry = entry.entry ?: id_of(part);
	entry.tid = whole_turn[0];
	entry.elapsed_ns = elapsed_ns;
	entry.cpu_ns = elapsed_ns - entry.queued_ns - entry.ready_ns - entry.blocked_ns - entry.aside_ns;
	entry.turns = (struct tape_list){whole_turn, entry.aside_ns ? 0 : 3};
	script_entry(entry);
}

void write_part_wait(struct part part, uint64_t from_us, uint64_t to_us, const char *macro, const char *stack,
		     struct record_wait wait)
{
	wait.time = at_us(from_us);
	wait.context = context_of(part);
	wait.entry = id_of(part);
	wait.tid = wait.tid ?: part.tid;
	wait.macro = script_text(macro);
	wait.stack = stack ? script_stack(stack) : 0;
	wait.elapsed_ns = wait.blocked_ns = (to_us - from_us) * US;
	wait.weight = wait.weight ?: 1;
	tape_write(script_writer(), RECORD_WAIT, &wait);
}

void write_part_call(struct part part, uint64_t from_us, uint64_t to_us, uint64_t link)
{
	WRITE(CALL, call, at_us(from_us), context_of(part), id_of(part), part.tid, script_text("10.0.0.2:5432"), link,
	      (to_us - from_us) * US, .entry_weight = 1);
}

void write_part_samples(struct part part, uint64_t from_us, uint64_t to_us, const char *stack)
{
	for (uint64_t us = from_us + 1000; us <= to_us; us += 1000)
		WRITE(SAMPLE, sample, at_us(us), context_of(part), id_of(part), part.tid, 0, script_stack(stack), 1000);
}

const char *server_sentence(void)
{
	return text_in(json_array_get(TABLE("tail.summary", "--program", "server", "--action", "GET /"), 0),
		       "sentence");
}

bool says(const char *text, const char *part, bool expected)
{
	if ((strstr(text, part) != NULL) == expected)
		return true;
	printf("\n%s \"%s\":\n%s\n", expected ? "lacks" : "has", part, text);
	return false;
}
