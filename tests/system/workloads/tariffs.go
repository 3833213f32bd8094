// Uses CPU in each place that a Go program has a stack: goroutines, the vDSO, the garbage collector, C, and Go under C.
package main

/*
extern void surcharge(void);

static volatile long total;

static __attribute__((noinline)) void convert(void)
{
	for (long i = 0; i < 30000000; i++)
		total += i;
}

static inline void convert_and_call_back(void)
{
	convert();
	surcharge();
}
*/
import "C"

import (
	"encoding/json"
	"os"
	"runtime"
	"time"
)

var total int
var kept []*[16]*int

//export surcharge
func surcharge() {
	for i := 0; i < 60000000; i++ {
		total += i % 7
	}
}

//go:noinline
func watchClock() {
	for i := 0; i < 1500000; i++ {
		total += time.Now().Nanosecond()
	}
}

//go:noinline
func litter() {
	for i := 0; i < 100000; i++ {
		kept = append(kept, new([16]*int))
	}
	for i := 0; i < 6; i++ {
		runtime.GC()
	}
}

//go:noinline
func publish() {
	json.NewEncoder(os.Stdout).Encode("done")
}

func main() {
	os.Stdin.Read(make([]byte, 1))
	C.convert_and_call_back()
	watchClock()
	litter()
	publish()
}
