/* Keeps a few bits a page, in a chunk for each page table. */
#include "collectors/analyses/pr/pages.h"

#include <string.h>
#include <sys/param.h>

#define WORDS (PR_TABLE_PAGES / 64)
#define RUNS_PER_RECORD 256

/* What is known of 64 pages, a bit each. */
struct group {
	uint64_t resident, set, hinted, unclearable, skips_advice, cached; /* as last seen; `set` is the Accessed bit */
	uint64_t quiet;	  /* resident with the bit clear, when last known */
	uint64_t stale;	  /* the bit has been set since before the watch */
	uint64_t touched; /* the bit was seen set during the watch */
	uint64_t proven;  /* touched while already mapped, so not merely mapped along with a neighbour */
	uint64_t written; /* touched and dirty */
	uint64_t unsure;
	uint64_t leaving;				       /* looked at just before the process let them go */
	uint64_t recycled;				       /* touched, and then let go */
	uint64_t warm;					       /* touched in this interval of --heat */
	uint64_t taped_resident, taped_accessed, taped_unsure; /* what the tape says */
	uint64_t needs_writing;				       /* the tape lacks their new heat or page size */
};

struct history {
	uint32_t first_ms, heat;
};

struct chunk {
	uint64_t address, page_size, pass;
	struct group groups[WORDS];
	struct history *history; /* for each page, once any is touched */
};

/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration */
#define for_each_bit(bit, word)                                                                                        \
	for (uint64_t left_ = (word), bit; left_ && (bit = __builtin_ctzll(left_), true); left_ &= left_ - 1)
/* NOLINTEND(bugprone-macro-parentheses) */

/* A page that left without a last look took its Accessed bit with it, so it may have been touched unseen. */
static void set_resident(struct pr_pages *pages, struct group *group, uint64_t resident)
{
	uint64_t taken = group->resident & ~resident & ~group->leaving;

	group->unsure |= taken;
	pages->vanished |= (taken & ~group->cached) != 0;
	group->resident = resident;
	group->leaving &= resident;
	group->quiet &= resident;
	group->set &= resident;
	group->stale &= resident;
}

/* Returns the pages that are touched for the first time. */
static uint64_t absorb_group(struct pr_pages *pages, struct group *group, const struct pr_table *table, size_t word)
{
	set_resident(pages, group, table->resident.words[word]);
	group->set = table->accessed.words[word];
	group->hinted = table->hinted.words[word];
	group->unclearable = table->unclearable.words[word];
	group->skips_advice = table->skips_advice.words[word];
	group->cached = (group->cached & ~group->set) | table->cached.words[word];
	group->stale &= pages->uncleared ? UINT64_MAX : group->unclearable;

	uint64_t accessed = group->set & ~group->stale, first = accessed & ~group->touched;

	group->touched |= accessed;
	group->warm |= accessed;
	group->proven |= accessed & group->quiet;
	group->written |= accessed & table->dirty.words[word];
	group->unsure |= group->hinted;
	group->quiet = group->resident & ~group->set;
	return first;
}

void pr_pages_absorb(struct pr_pages *pages, const struct pr_table *table, uint32_t ms)
{
	struct chunk *chunk = map_get(&pages->chunks, &table->address, sizeof table->address, sizeof *chunk, NULL);
	bool grown = table->page_size > chunk->page_size;
	union pr_bits leaving = {0};

	/* A huge page that is split leaves its one bit on every small page, so the size never goes down. */
	chunk->page_size = MAX(chunk->page_size, table->page_size);
	chunk->address = table->address;
	chunk->pass = pages->pass;
	pr_bits_add_span(&leaving, table->address, table->leaving);
	for (size_t word = 0; word < WORDS; word++) {
		struct group *group = &chunk->groups[word];

		for_each_bit (bit, absorb_group(pages, group, table, word)) {
			if (!chunk->history)
				chunk->history = xcalloc(PR_TABLE_PAGES, sizeof *chunk->history);
			chunk->history[word * 64 + bit].first_ms = ms;
		}
		group->leaving |= leaving.words[word] & group->resident;
		group->recycled |= group->leaving & group->touched;
		group->needs_writing |= grown ? group->resident : 0;
	}
}

void pr_pages_begin_pass(struct pr_pages *pages)
{
	pages->pass++;
	pages->vanished = false;
}

static bool holds(const pr_spans *spans, uint64_t address)
{
	vec_for_each (span, spans)
		if (span->start <= address && address < span->end)
			return true;
	return false;
}

void pr_pages_end_pass(struct pr_pages *pages, const pr_spans *spans)
{
	map_for_each (struct chunk, chunk, &pages->chunks) {
		if (chunk->pass == pages->pass || !holds(spans, chunk->address))
			continue;
		for (size_t word = 0; word < WORDS; word++)
			set_resident(pages, &chunk->groups[word], 0);
	}
}

static int compare_chunks(const void *a, const void *b)
{
	return COMPARE((*(struct chunk *const *)a)->address, (*(struct chunk *const *)b)->address);
}

bool pr_pages_to_clear(const struct pr_pages *pages, const pr_regions *regions, pr_spans *runs)
{
	AUTO_FREE void **chunks = map_sorted(&pages->chunks, compare_chunks);
	uint64_t skips_advice = 0;

	for (size_t i = 0; i < map_count(&pages->chunks); i++) {
		const struct chunk *chunk = chunks[i];
		struct pr_masks masks = pr_regions_masks(regions, chunk->address);

		for (size_t word = 0; word < WORDS; word++) {
			const struct group *group = &chunk->groups[word];
			uint64_t marked = (group->set | group->hinted) & group->resident & ~group->unclearable;

			/* Advice on a part of a huge page would split it. */
			if (chunk->page_size == PR_PAGE ||
			    !memcmp(&masks.watched, &(union pr_bits){0}, sizeof masks.watched))
				marked &= masks.watched.words[word];
			skips_advice |= marked & group->skips_advice;
			for_each_bit (bit, marked)
				pr_spans_append(runs, pr_pages_around(chunk->address + (word * 64 + bit) * PR_PAGE, 1));
		}
	}
	return !skips_advice;
}

void pr_pages_start(struct pr_pages *pages, bool cleared)
{
	pages->uncleared = !cleared;
	map_for_each (struct chunk, chunk, &pages->chunks) {
		for (struct group *group = chunk->groups; group < chunk->groups + WORDS; group++) {
			group->stale = group->set & (cleared ? group->unclearable : UINT64_MAX);
			group->unsure = group->stale;
			group->quiet = group->resident & ~group->stale;
			group->set = group->stale;
			group->touched = group->proven = group->written = group->recycled = group->warm = 0;
		}
		free(TAKE(chunk->history));
	}
}

void pr_pages_recycle(struct pr_pages *pages, struct pr_span span)
{
	map_for_each (struct chunk, chunk, &pages->chunks) {
		union pr_bits within = {0};

		pr_bits_add_span(&within, chunk->address, span);
		for (size_t word = 0; word < WORDS; word++) {
			struct group *group = &chunk->groups[word];
			uint64_t foreign = within.words[word] & group->recycled & ~group->set;

			group->unsure |= foreign;
			group->touched &= ~foreign;
		}
	}
}

void pr_pages_doubt(struct pr_pages *pages, bool file, bool anonymous)
{
	map_for_each (struct chunk, chunk, &pages->chunks)
		for (struct group *group = chunk->groups; group < chunk->groups + WORDS; group++)
			group->unsure |=
				group->resident & ((file ? group->cached : 0) | (anonymous ? ~group->cached : 0));
}

uint64_t pr_pages_end_interval(struct pr_pages *pages, const pr_regions *regions)
{
	uint64_t accessed = 0;

	map_for_each (struct chunk, chunk, &pages->chunks) {
		struct pr_masks masks = pr_regions_masks(regions, chunk->address);

		for (size_t word = 0; word < WORDS; word++) {
			struct group *group = &chunk->groups[word];
			uint64_t warm = group->warm & masks.watched.words[word];

			for_each_bit (bit, warm)
				chunk->history[word * 64 + bit].heat++;
			accessed += __builtin_popcountll(warm);
			group->needs_writing |= warm;
			group->warm = 0;
			group->stale |= group->set & group->unclearable;
			group->quiet |= warm & group->resident & ~group->stale;
		}
	}
	return accessed;
}

uint64_t pr_pages_resident(const struct pr_pages *pages, const pr_regions *regions)
{
	uint64_t resident = 0;

	map_for_each (const struct chunk, chunk, &pages->chunks) {
		struct pr_masks masks = pr_regions_masks(regions, chunk->address);

		for (size_t word = 0; word < WORDS; word++)
			resident += __builtin_popcountll(chunk->groups[word].resident & masks.watched.words[word]);
	}
	return resident;
}

/* Brings the group's `taped_` bits up to date, and returns the pages that must be written to the tape. */
static uint64_t settle(struct group *group, const struct pr_masks *masks, size_t word, bool everything)
{
	/*
	 * Reading a file's page maps its neighbours too, with their bits set, so such a bit proves nothing. A private
	 * write copies only the page that was written.
	 */
	uint64_t certain = ~masks->file.words[word] | group->proven | (group->written & ~masks->shared.words[word]);
	uint64_t watched = masks->watched.words[word];
	uint64_t resident = group->resident & watched;
	uint64_t accessed = group->taped_accessed | (group->touched & certain & watched);
	uint64_t unsure = (group->unsure | group->touched) & ~accessed & watched;
	uint64_t changed = (group->needs_writing & watched) | (resident ^ group->taped_resident) |
			   (accessed ^ group->taped_accessed) | (unsure ^ group->taped_unsure);

	group->taped_resident = resident;
	group->taped_accessed = accessed;
	group->taped_unsure = unsure;
	group->needs_writing = 0;
	return changed | (everything ? resident | accessed | unsure : 0);
}

struct run_encoder {
	void (*emit)(void *argument, struct record_pr_pages *record);
	void *argument;
	uint64_t runs[RUNS_PER_RECORD][PR_RUN_FIELDS];
	size_t count;
	uint64_t end; /* the page after the last run */
};

static void send_runs(struct run_encoder *encoder, const struct chunk *chunk)
{
	struct record_pr_pages record = {.address = chunk->address,
					 .page_size = chunk->page_size,
					 .runs = {&encoder->runs[0][0], encoder->count * PR_RUN_FIELDS}};

	if (encoder->count)
		encoder->emit(encoder->argument, &record);
	encoder->count = encoder->end = 0;
}

static void add_page(struct run_encoder *encoder, const struct chunk *chunk, uint64_t page)
{
	const struct group *group = &chunk->groups[page / 64];
	uint64_t bit = UINT64_C(1) << page % 64;
	uint64_t state = (group->taped_resident & bit ? PR_PAGE_RESIDENT : 0) |
			 (group->taped_accessed & bit ? PR_PAGE_ACCESSED : 0) |
			 (group->taped_unsure & bit ? PR_PAGE_UNSURE : 0);
	struct history history = state & PR_PAGE_ACCESSED ? chunk->history[page] : (struct history){0};
	uint64_t *run = encoder->runs[encoder->count ? encoder->count - 1 : 0];

	if (!encoder->count || page != encoder->end || run[PR_RUN_STATE] != state ||
	    run[PR_RUN_FIRST_MS] != history.first_ms || run[PR_RUN_HEAT] != history.heat) {
		if (encoder->count == RUNS_PER_RECORD)
			send_runs(encoder, chunk);
		run = encoder->runs[encoder->count++];
		run[PR_RUN_SKIP] = page - encoder->end;
		run[PR_RUN_PAGES] = 0;
		run[PR_RUN_STATE] = state;
		run[PR_RUN_FIRST_MS] = history.first_ms;
		run[PR_RUN_HEAT] = history.heat;
	}
	run[PR_RUN_PAGES]++;
	encoder->end = page + 1;
}

void pr_pages_emit(struct pr_pages *pages, const pr_regions *regions, bool everything,
		   void (*emit)(void *argument, struct record_pr_pages *record), void *argument)
{
	struct run_encoder encoder = {.emit = emit, .argument = argument};

	map_for_each (struct chunk, chunk, &pages->chunks) {
		struct pr_masks masks = pr_regions_masks(regions, chunk->address);

		for (size_t word = 0; word < WORDS; word++)
			for_each_bit (bit, settle(&chunk->groups[word], &masks, word, everything))
				add_page(&encoder, chunk, word * 64 + bit);
		send_runs(&encoder, chunk);
	}
}

void pr_pages_clear(struct pr_pages *pages)
{
	map_for_each (struct chunk, chunk, &pages->chunks)
		free(chunk->history);
	map_clear(&pages->chunks);
}
