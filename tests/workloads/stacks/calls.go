// Spends its time in a frameless leaf, in prologues and epilogues, and on a second goroutine.
package main

var sink uint64

//go:noinline
func in_leaf(turns uint64) {
	for turn := uint64(0); turn < turns; turn++ {
		sink = sink*31 + turn
	}
}

//go:noinline
func in_short() {
	in_leaf(1)
}

//go:noinline
func in_outer() {
	for i := 0; i < 30000000; i++ {
		in_short()
	}
}

//go:noinline
func in_goroutine(done chan bool) {
	in_leaf(60000000)
	done <- true
}

func main() {
	in_outer()
	done := make(chan bool)
	go in_goroutine(done)
	<-done
}
