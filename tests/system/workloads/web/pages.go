// Serves the pages of test_protocols.py. Arguments: a port, a port for TLS, a certificate and its key.
package main

import (
	"bytes"
	"net"
	"net/http"
	"os"
	"time"
)

func serve(reply http.ResponseWriter, request *http.Request) {
	switch request.URL.Path {
	case "/fail":
		reply.WriteHeader(500)
	case "/large":
		reply.Write(bytes.Repeat([]byte("x"), 300000))
		fallthrough
	case "/nap":
		time.Sleep(50 * time.Millisecond)
	}
	reply.Write([]byte("done"))
}

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:"+os.Args[2])
	if err != nil {
		panic(err)
	}
	secure := http.Server{Handler: http.HandlerFunc(serve), IdleTimeout: 600 * time.Millisecond}
	go secure.ServeTLS(listener, os.Args[3], os.Args[4])
	panic(http.ListenAndServe("127.0.0.1:"+os.Args[1], http.HandlerFunc(serve)))
}
