// Usage: unpack INPUT OUTPUT. An error is status 1, and a panic is 2.
package main

import (
	"archive/zip"
	"log"
	"os"
)

func main() {
	archive, err := zip.OpenReader(os.Args[1])
	if err == nil {
		err = os.CopyFS(os.Args[2], archive)
	}
	if err != nil {
		log.Fatal(err)
	}
}
