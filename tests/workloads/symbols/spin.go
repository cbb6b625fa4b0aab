// Spends its time in one method.
package main

import "time"

type wheel struct{ turns uint64 }

//go:noinline
func (w *wheel) spin() {
	for i := uint64(0); i < 1000000; i++ {
		w.turns = w.turns*6364136223846793005 + i
	}
}

func main() {
	var w wheel
	for start := time.Now(); time.Since(start) < 300*time.Millisecond; {
		w.spin()
	}
}
