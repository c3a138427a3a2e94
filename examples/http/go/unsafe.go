// UNSAFE, to show what Packproof reports: it trusts names and links, and has no limits.
package main

import (
	"archive/tar"
	"compress/gzip"
	"io"
	"log"
	"net/http"
	"os"
	"path/filepath"
)

func main() {
	http.HandleFunc("/upload", func(w http.ResponseWriter, r *http.Request) {
		if err := unpack(r.Body); err != nil {
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		}
	})
	log.Fatal(http.ListenAndServe(os.Args[1], nil))
}

func unpack(body io.Reader) error {
	folder, err := os.MkdirTemp("uploads", "")
	if err != nil {
		return err
	}
	inflated, err := gzip.NewReader(body)
	if err != nil {
		return err
	}
	archive := tar.NewReader(inflated)
	for {
		header, err := archive.Next()
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		path := filepath.Join(folder, header.Name)
		os.MkdirAll(filepath.Dir(path), 0o755)
		switch header.Typeflag {
		case tar.TypeSymlink:
			err = os.Symlink(header.Linkname, path)
		case tar.TypeReg:
			var content []byte
			if content, err = io.ReadAll(archive); err == nil {
				err = os.WriteFile(path, content, 0o644)
			}
		}
		if err != nil {
			return err
		}
	}
}
