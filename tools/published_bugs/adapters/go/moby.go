package main

import (
	"os"

	archive "github.com/moby/go-archive"
)

func unpack(input *os.File, store string) error {
	return archive.Untar(input, store, &archive.TarOptions{NoLchown: true})
}
