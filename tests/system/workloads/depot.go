// An HTTP server whose endpoints each hand their work on in another way, and use CPU in a function of their own. Its
// arguments are a port, and the port of another like it. With cert.pem and key.pem in its folder, it serves HTTPS and
// HTTP/2.
package main

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync"
	"time"
)

var (
	rounds       = 1 << 21
	total        int
	stock, shelf sync.Mutex
	ledger       sync.RWMutex
	restocks     = make(chan bool)
	jobs         = make(chan chan bool)
	store        = sql.OpenDB(connector{})
)

// A system call would show the goroutine to the profiler, so the work is counted out and not timed.
func burn() {
	sum := 1
	for i := 0; i < rounds; i++ {
		sum = sum*31 + i
	}
	total = sum
}

//go:noinline
func burnAfterSleep() { burn() }

//go:noinline
func burnInGrandchild() { burn() }

//go:noinline
func burnSideBySide() { burn() }

//go:noinline
func burnInPool() { burn() }

//go:noinline
func burnDirectly() { burn() }

func awaitDelivery() { time.Sleep(20 * time.Millisecond) }

func takeStock() {
	stock.Lock()
	stock.Unlock()
}

func countShelf() {
	shelf.Lock()
	shelf.Unlock()
}

// No request started it, and it holds a lock across a call.
func restock() {
	for range restocks {
		shelf.Lock()
		time.Sleep(2 * time.Millisecond)
		askSupplier()
		shelf.Unlock()
	}
}

func holdLedger(work func()) {
	ledger.Lock()
	fmt.Println("held")
	work()
	ledger.Unlock()
}

func awaitAuditor() { time.Sleep(600 * time.Millisecond) }

func recount() {
	for end := time.Now().Add(600 * time.Millisecond); time.Now().Before(end); {
		burn()
	}
}

// No request started it.
func closeBooks() {
	time.Sleep(20 * time.Millisecond)
	holdLedger(recount)
}

func readLedger() {
	ledger.RLock()
	ledger.RUnlock()
}

func writeLedger() {
	ledger.Lock()
	ledger.Unlock()
}

func inChild(work func()) {
	done := make(chan bool)
	go func() { work(); done <- true }()
	<-done
}

func askSupplier() {
	if answer, err := http.Get("http://127.0.0.1:" + os.Args[2] + "/nap"); err == nil {
		io.Copy(io.Discard, answer.Body)
		answer.Body.Close()
	}
}

// A database whose every statement is a request to the other server.
type connector struct{ driver.Connector }
type link struct {
	driver.Conn
	socket net.Conn
}

func (connector) Connect(context.Context) (driver.Conn, error) {
	socket, err := net.Dial("tcp", "127.0.0.1:"+os.Args[2])
	return link{socket: socket}, err
}

func (l link) Close() error { return l.socket.Close() }

func (l link) Exec(path string, _ []driver.Value) (driver.Result, error) {
	fmt.Fprintf(l.socket, "GET %s HTTP/1.1\r\nHost: store\r\n\r\n", path)
	_, err := l.socket.Read(make([]byte, 4096))
	return driver.ResultNoRows, err
}

func serve(reply http.ResponseWriter, request *http.Request) {
	switch request.URL.Path {
	case "/direct":
		burnDirectly()
	case "/after":
		time.Sleep(3 * time.Millisecond)
		burnAfterSleep()
	case "/deep":
		inChild(func() { inChild(burnInGrandchild) })
	case "/both":
		var group sync.WaitGroup
		group.Add(2)
		for i := 0; i < 2; i++ {
			go func() { burnSideBySide(); group.Done() }()
		}
		group.Wait()
	case "/pool":
		done := make(chan bool)
		jobs <- done
		<-done
	case "/nap":
		awaitDelivery()
	case "/child-nap":
		inChild(awaitDelivery)
	case "/locked":
		stock.Lock()
		time.AfterFunc(20*time.Millisecond, stock.Unlock)
		takeStock()
	case "/shelf":
		countShelf()
	case "/restock":
		restocks <- true
		time.Sleep(time.Millisecond)
	case "/audit":
		holdLedger(awaitAuditor)
	case "/close":
		time.AfterFunc(time.Millisecond, closeBooks)
	case "/read":
		readLedger()
	case "/write":
		writeLedger()
	case "/http":
		askSupplier()
	case "/sql":
		store.Exec("/nap")
	}
	io.WriteString(reply, "ok")
}

func main() {
	// Emulation slows the rest of a request far more than it does this arithmetic.
	if slowness, err := strconv.Atoi(os.Getenv("TXPROF_TEST_SLOWNESS")); err == nil {
		rounds *= slowness
	}
	for i := 0; i < 2; i++ {
		go func() {
			for done := range jobs {
				burnInPool()
				done <- true
			}
		}()
	}
	go restock()
	address := "127.0.0.1:" + os.Args[1]
	if _, err := os.Stat("cert.pem"); err == nil {
		panic(http.ListenAndServeTLS(address, "cert.pem", "key.pem", http.HandlerFunc(serve)))
	}
	panic(http.ListenAndServe(address, http.HandlerFunc(serve)))
}
