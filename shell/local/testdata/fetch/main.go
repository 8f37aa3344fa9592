// Fetch prints what a server says first. The tests build it without cgo, so that it has Go's own resolver.
package main

import (
	"fmt"
	"io"
	"net"
	"os"
)

func main() {
	conn, err := net.Dial("tcp", os.Args[1])
	if err == nil {
		_, err = io.Copy(os.Stdout, conn)
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}
