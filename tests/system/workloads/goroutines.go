// Has 20 goroutines each grow its stack, which moves it, and then sleep inside one call of handle.
package main

import (
	"fmt"
	"sync"
	"time"
)

//go:noinline
func descend(depth int) int {
	var ballast [200]int
	ballast[depth] = depth
	if depth == 0 {
		return 0
	}
	return descend(depth-1) + ballast[depth]
}

//go:noinline
func handle(results []int, index int) {
	results[index] = descend(9) + index
	time.Sleep(2 * time.Millisecond)
}

func main() {
	var group sync.WaitGroup
	results := make([]int, 20)
	for index := range results {
		group.Add(1)
		go func(index int) {
			defer group.Done()
			handle(results, index)
		}(index)
	}
	group.Wait()
	fmt.Println(results)
}
