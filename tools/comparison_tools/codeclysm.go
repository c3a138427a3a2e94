// Usage: unpack INPUT OUTPUT. An error is status 1, and a panic is 2.
package main

import (
	"context"
	"log"
	"os"

	"github.com/codeclysm/extract/v4"
)

func main() {
	input, err := os.Open(os.Args[1])
	if err == nil {
		err = extract.Archive(context.Background(), input, os.Args[2], nil)
	}
	if err != nil {
		log.Fatal(err)
	}
}
