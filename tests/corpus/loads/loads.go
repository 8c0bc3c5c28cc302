// loads-go NAME [ARGUMENT]: the loads in Go. Each prints the work that it did.
package main

import (
	"crypto/sha1"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"sort"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

var (
	start      = time.Now()
	lengthS, _ = strconv.ParseFloat(os.Getenv("LENGTH"), 64)
	locks      [2]sync.Mutex
)

func progress() float64 { return time.Since(start).Seconds() / lengthS }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

//go:noinline
func compute(steps int) (value float64) {
	for step := 0; step < steps; step++ {
		value = math.Sqrt(value + float64(step))
	}
	return
}

// Each goroutine repeats the step, which is given that goroutine's number.
func repeat(goroutines int, step func(int)) (count int64) {
	var group sync.WaitGroup
	for number := 0; number < goroutines; number++ {
		group.Add(1)
		go func(number int) {
			defer group.Done()
			for progress() < 1 {
				step(number)
				atomic.AddInt64(&count, 1)
			}
		}(number)
	}
	group.Wait()
	return
}

func transfer(first int) {
	locks[first].Lock()
	compute(2000000)
	locks[1-first].Lock()
	locks[0].Unlock()
	locks[1].Unlock()
}

func main() {
	how := os.Args[len(os.Args)-1]
	switch os.Args[1] {
	case "transfers":
		// The sleep lets the other goroutine take its first lock.
		fmt.Println(repeat(2, func(number int) {
			if how == "crossed" && progress() > 0.2 {
				locks[number].Lock()
				time.Sleep(100 * time.Millisecond)
				locks[1-number].Lock()
			}
			transfer(0)
		}))
	case "fetch":
		fmt.Println(repeat(1, func(int) {
			compute(2000000)
			if progress() > 0.2 {
				response := must(http.Get("http://127.0.0.1:" + os.Getenv("PORT") + how))
				must(io.Copy(io.Discard, response.Body))
				response.Body.Close()
			}
		}))
	case "count":
		fmt.Println(repeat(8, func(int) {
			if how == "locked" {
				locks[0].Lock()
				defer locks[0].Unlock()
			}
			compute(20000)
		}))
	case "tally":
		shared := map[int]int{}
		fmt.Println(repeat(2, func(int) {
			own := map[int]int{}
			for key := 0; key < 3000; key++ {
				if how == "own" {
					own[key]++
					continue
				}
				locks[0].Lock()
				shared[key]++
				locks[0].Unlock()
			}
		}))
	case "pool":
		// Making the blocks and collecting them takes as long as the workers do.
		blocks := make(chan []byte, 4)
		for worker := 0; worker < 6; worker++ {
			go func() {
				for block := range blocks {
					sha1.Sum(block)
				}
			}()
		}
		fmt.Println(repeat(1, func(int) { blocks <- make([]byte, 1<<19) }))
	case "journal":
		file, entries := must(os.Create("journal")), must(strconv.Atoi(how))
		fmt.Println(int64(entries) * repeat(4, func(number int) {
			compute(2000 * entries)
			must(file.WriteAt(make([]byte, 64*entries), int64(number*64*entries)))
			must(0, file.Sync())
		}))
	case "words":
		fmt.Println(repeat(200, func(int) {
			words := make([]string, 5000)
			for n := range words {
				words[n] = fmt.Sprint("word ", n*31%9973)
			}
			sort.Strings(words)
		}))
	case "sleep":
		time.Sleep(time.Duration(must(strconv.Atoi(how))) * time.Second)
	case "serve":
		panic(http.ListenAndServe("127.0.0.1:0", nil))
	default:
		panic("unknown load")
	}
}
