package main

import (
	"archive/zip"
	"os"
)

// The loop of the package's example, which makes no links.
func unpack(input *os.File, store string) error {
	archive, err := zip.OpenReader(input.Name())
	if err != nil {
		return err
	}
	defer archive.Close()
	for _, entry := range archive.File {
		data, err := entry.Open()
		if err != nil {
			return err
		}
		err = write(store, entry.Name, entry.FileInfo().IsDir(), data)
		data.Close()
		if err != nil {
			return err
		}
	}
	return nil
}
