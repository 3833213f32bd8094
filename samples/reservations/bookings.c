/* Bookings are fixed records in a file, and each change also goes to a log. */
#include "reservations.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define COMMIT_EVERY 40

struct record {
	unsigned flight, seat, version;
	char passenger[116];
};

static int record_file, log_file;
static pthread_mutex_t inventory_lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned bookings_made;

/* It is unlinked at once, so it goes when the server does. */
static int scratch_file(const char *folder)
{
	char *path;
	int file = asprintf(&path, "%s/reservations.XXXXXX", folder) < 0 ? -1 : mkstemp(path);

	if (file < 0 || unlink(path) < 0)
		err(1, "cannot create a file in %s", folder);
	free(path);
	return file;
}

void open_bookings(const char *folder)
{
	record_file = scratch_file(folder);
	log_file = scratch_file(folder);
	if (ftruncate(record_file, BOOKINGS * sizeof(struct record)) < 0)
		err(1, "cannot make room for the bookings");
}

static void find_record(unsigned number, struct record *record)
{
	if (pread(record_file, record, sizeof *record, number * sizeof *record) != sizeof *record)
		err(1, "cannot read booking %u", number);
}

static void file_record(unsigned number, const struct record *record)
{
	if (pwrite(record_file, record, sizeof *record, number * sizeof *record) != sizeof *record)
		err(1, "cannot write booking %u", number);
}

/* One booking in many pays for making the whole batch durable. */
static void commit_log(unsigned sequence, const struct record *record)
{
	if (pwrite(log_file, record, sizeof *record, sequence % BOOKINGS * sizeof *record) != sizeof *record)
		err(1, "cannot write the log");
	if (sequence % COMMIT_EVERY == 0 && fdatasync(log_file) < 0)
		err(1, "cannot commit the log");
}

static void lock_inventory(void)
{
	pthread_mutex_lock(&inventory_lock);
}

void show_booking(unsigned number, struct reply *reply)
{
	struct record record;

	find_record(number, &record);
	snprintf(reply->body, sizeof reply->body, "{\"flight\": %u, \"seat\": %u}", record.flight, record.seat);
}

void book_seat(unsigned flight, struct reply *reply)
{
	struct record record;

	lock_inventory();
	unsigned sequence = ++bookings_made, seat = ++flights[flight].seats_sold;
	pthread_mutex_unlock(&inventory_lock);

	unsigned number = sequence % BOOKINGS;
	find_record(number, &record);
	record = (struct record){.flight = flight, .seat = seat, .version = record.version + 1};
	file_record(number, &record);
	commit_log(sequence, &record);
	if (fault_strikes(FAULT_CONVOY, 100))
		request_audit(&inventory_lock);
	snprintf(reply->body, sizeof reply->body, "{\"booking\": %u}", number);
}
