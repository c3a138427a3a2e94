package main

import (
	"archive/tar"
	"compress/gzip"
	"io"
	"os"
)

// The loop of the package's example, which makes no links.
func unpack(input *os.File, store string) error {
	inflated, err := gzip.NewReader(input)
	if err != nil {
		return err
	}
	archive := tar.NewReader(inflated)
	for {
		header, err := archive.Next()
		if err == io.EOF {
			return nil
		}
		if err == nil {
			err = write(store, header.Name, header.Typeflag == tar.TypeDir, archive)
		}
		if err != nil {
			return err
		}
	}
}
