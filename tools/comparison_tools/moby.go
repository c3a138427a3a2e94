// Usage: unpack INPUT OUTPUT. An error is status 1, and a panic is 2.
package main

import (
	"log"
	"os"

	"github.com/moby/go-archive"
)

func main() {
	input, err := os.Open(os.Args[1])
	if err == nil {
		err = archive.Untar(input, os.Args[2], &archive.TarOptions{NoLchown: true})
	}
	if err != nil {
		log.Fatal(err)
	}
}
