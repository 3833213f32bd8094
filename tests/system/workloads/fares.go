// Uses CPU in a goroutine, through an inlined function, then writes a line.
package main

import (
	"os"
	"time"
)

var total int

func mix(value int) int {
	return value*value%1000003 + value%7
}

//go:noinline
func price() {
	for i := 0; i < 1000000; i++ {
		total += mix(i)
	}
}

// Outgrows its stack, which the runtime then copies on the thread's own.
func climb(depth int) int {
	if depth == 0 {
		return 1
	}
	return climb(depth-1) + 1
}

//go:noinline
func quote(done chan bool) {
	for round := 0; round < 60; round++ {
		price()
	}
	for round := 0; round < 400; round++ {
		grown := make(chan bool)
		go func() { grown <- climb(3000) > 0 }()
		<-grown
	}
	os.Stdout.WriteString(time.Second.String() + "\n")
	done <- true
}

func main() {
	done := make(chan bool)
	go quote(done)
	<-done
}
