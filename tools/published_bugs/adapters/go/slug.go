package main

import (
	"os"

	slug "github.com/hashicorp/go-slug"
)

func unpack(input *os.File, store string) error {
	return slug.Unpack(input, store)
}
