// A Go program that allocates, recurses, is preempted and calls Windows.
package main

import (
	"encoding/json"
	"fmt"
	"os"
	"sort"
)

type item struct {
	Name string
	Tags []string
}

//go:noinline
func encode(number int) int {
	text, _ := json.Marshal(item{fmt.Sprint(number), []string{"a", "b"}})
	var decoded item
	_ = json.Unmarshal(text, &decoded)
	return len(decoded.Name)
}

//go:noinline
func fibonacci(number int) int {
	if number < 2 {
		return number
	}
	return fibonacci(number-1) + fibonacci(number-2)
}

//go:noinline
func load(pointer *int) int {
	return *pointer
}

// Go knows a nil pointer by the address of the instruction that faults.
func loadNothing() (result int) {
	defer func() {
		if recover() != nil {
			result = 0
		}
	}()
	return load(nil) + 1
}

//go:noinline
func descend(depth int) int {
	var frame [300]int
	frame[depth%300] = depth
	if depth == 0 {
		return loadNothing()
	}
	return descend(depth-1) + frame[(depth+1)%300]
}

//go:noinline
func work(results chan int) {
	numbers := make([]int, 30000)
	for i := range numbers {
		numbers[i] = encode(i * 7919 % 10007)
	}
	sort.Ints(numbers)
	_, _ = os.Stat("absent")
	results <- numbers[0] + fibonacci(35) + descend(1000)
}

func main() {
	results := make(chan int)
	for i := 0; i < 3; i++ {
		go work(results)
	}
	fmt.Println(<-results + <-results + <-results)
}
