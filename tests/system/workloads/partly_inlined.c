/* Calls `price` 500 times where it is inlined, and 500 times through a pointer. `tax` is never inlined. */
static volatile int total;

static inline __attribute__((always_inline)) void price(int fare)
{
	total += fare;
}

static __attribute__((noinline)) void tax(int fare)
{
	total += fare / 5;
}

int main(void)
{
	void (*volatile pointer)(int) = price;

	for (int fare = 0; fare < 500; fare++) {
		price(fare);
		pointer(fare);
		tax(fare);
	}
	return 0;
}
