// Unpacks a zip with the one call that Go's standard library has for it.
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
