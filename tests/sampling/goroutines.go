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
func work(results chan int) {
	numbers := make([]int, 30000)
	for i := range numbers {
		numbers[i] = encode(i * 7919 % 10007)
	}
	sort.Ints(numbers)
	_, _ = os.Stat("absent")
	results <- numbers[0] + fibonacci(35)
}

func main() {
	results := make(chan int)
	for i := 0; i < 3; i++ {
		go work(results)
	}
	fmt.Println(<-results + <-results + <-results)
}
