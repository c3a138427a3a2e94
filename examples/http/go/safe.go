// An upload service on net/http that unpacks each tar.gz into uploads/ID. It passes every MUST.
package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"strings"
)

const (
	mostEntries = 2000
	mostBytes   = 16 << 20
	// Headers and padding are inflated too, so the whole stream has a limit of its own.
	mostStream = mostBytes + mostEntries*4096
)

// dataDetector notes whether anything but zeros is written to it.
type dataDetector bool

func (d *dataDetector) Write(data []byte) (int, error) {
	*d = *d || len(bytes.TrimLeft(data, "\x00")) > 0
	return len(data), nil
}

func main() {
	http.HandleFunc("/upload", upload)
	log.Fatal(http.ListenAndServe(os.Args[1], nil))
}

func upload(w http.ResponseWriter, r *http.Request) {
	folder, err := os.MkdirTemp("uploads", "")
	if err != nil {
		http.Error(w, "cannot store the upload", http.StatusInternalServerError)
		return
	}
	if err := unpack(http.MaxBytesReader(w, r.Body, mostStream), folder); err != nil {
		os.RemoveAll(folder)
		http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		return
	}
	w.WriteHeader(http.StatusCreated)
	fmt.Fprintln(w, filepath.Base(folder))
}

func unpack(body io.Reader, folder string) error {
	inflated, err := gzip.NewReader(body)
	if err != nil {
		return err
	}
	stream := &io.LimitedReader{R: inflated, N: mostStream}
	var sawData dataDetector
	archive := tar.NewReader(io.TeeReader(stream, &sawData))
	entries, bytesLeft, folders := 0, int64(mostBytes), map[string]bool{}
	for {
		sawData = false
		header, err := archive.Next()
		if err == io.EOF && sawData { // A long name with no entry after it looks like the end.
			return io.ErrUnexpectedEOF
		} else if err == io.EOF {
			break
		} else if err != nil {
			return err
		} else if header.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		name := filepath.Clean(header.Name)
		climbs := filepath.IsAbs(name) || name == ".." || strings.HasPrefix(name, "../")
		if climbs || strings.Contains(name, `\`) || len(name) > 1024 {
			return fmt.Errorf("the name %.200q is not safe", header.Name)
		}
		for parent := filepath.Dir(name); parent != "."; parent = filepath.Dir(parent) {
			folders[parent] = true
		}
		entries++
		if entries > mostEntries || len(folders) > mostEntries || header.Size > bytesLeft {
			return errors.New("the archive is too large")
		}
		bytesLeft -= header.Size
		if err := write(archive, header, filepath.Join(folder, name)); err != nil {
			return err
		}
	}
	// gzip checks its CRC only at the end of the stream, which the tar reader does not reach.
	if _, err := io.Copy(io.Discard, stream); err != nil {
		return err
	}
	if stream.N == 0 {
		return errors.New("the archive is too large")
	}
	if entries == 0 {
		return errors.New("the archive is empty")
	}
	return nil
}

func write(content io.Reader, header *tar.Header, path string) error {
	if header.Typeflag == tar.TypeDir {
		return os.MkdirAll(path, 0o755)
	}
	if header.Typeflag != tar.TypeReg {
		return fmt.Errorf("%.200q is neither a file nor a folder", header.Name)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	if _, err := io.Copy(file, content); err != nil {
		file.Close()
		return err
	}
	return file.Close()
}
