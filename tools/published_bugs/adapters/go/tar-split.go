package main

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"

	"github.com/vbatts/tar-split/archive/tar"
)

// The module only parses, so the files are written here.
func unpack(input *os.File, store string) error {
	stream, err := gzip.NewReader(input)
	if err != nil {
		return err
	}
	entries := tar.NewReader(stream)
	for {
		header, err := entries.Next()
		if err == io.EOF {
			return nil
		}
		if err == nil && header.FileInfo().Mode().IsRegular() {
			err = write(filepath.Join(store, filepath.Clean("/"+header.Name)), entries)
		}
		if err != nil {
			return err
		}
	}
}

func write(path string, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(file, content)
	return err
}
