/* Puts what is wrong with a set of volumes into words. */
#include "postproc/replay/replay.h"

#include <inttypes.h>

typedef VEC(char *) sentences;

static void describe_volume(const struct replay *replay, const struct volume *volume, sentences *faults)
{
	const struct tape_condition *condition = &volume->condition;
	unsigned missing = replay_missing_before(replay, volume);
	const char *or_empty = replay_has_empty_volume(replay, volume->run) ? "empty or " : "";

	if (missing == 1)
		*vec_add(faults) = xasprintf("volume %u was %snot given, so there is a gap before %s",
					     condition->volume - 1, or_empty, volume->path);
	else if (missing)
		*vec_add(faults) =
			xasprintf("volumes %u to %u were %snot given, so there is a gap before %s",
				  condition->volume - missing, condition->volume - 1, or_empty, volume->path);
	if (volume_is_damaged(volume))
		*vec_add(faults) = xasprintf("%s is damaged (blocks lost: %" PRIu64 ", bytes unreadable: %" PRIu64
					     "); its %" PRIu64 " good blocks are reported",
					     volume->path, condition->lost_blocks, condition->damaged_bytes,
					     condition->good_blocks);
	if (condition->ending == TAPE_UNFINISHED)
		*vec_add(faults) = xasprintf(
			"%s is unfinished: it was cut short, or is still being written; what it holds is reported",
			volume->path);
	if (condition->unknown_records)
		*vec_add(faults) = xasprintf("%s holds records that only a newer txreport can read (%" PRIu64 ")",
					     volume->path, condition->unknown_records);
}

void replay_describe_faults(const struct replay *replay, void (*say)(void *hearer, const char *text), void *hearer)
{
	sentences faults = {0};

	vec_for_each (path, &replay->repeated)
		*vec_add(&faults) = xasprintf("%s repeats another volume that was given, which counts once", *path);
	vec_for_each (empty, &replay->empty)
		*vec_add(&faults) =
			xasprintf("%s holds no readable block, as after a power cut, so it is left out", empty->path);
	vec_for_each (volume, &replay->volumes)
		describe_volume(replay, volume, &faults);
	vec_for_each (fault, &faults) {
		say(hearer, *fault);
		free(*fault);
	}
	free(faults.items);
}
