// A safe zip and tar.gz unpacker on Go's standard library. It makes only files and folders.
package main

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

type Limits struct {
	Entries    int64 `json:"entries"`
	EntryBytes int64 `json:"entry_bytes"`
	TotalBytes int64 `json:"total_bytes"`
}

var (
	DefaultLimits  = Limits{4096, 512 << 20, 1 << 30}
	ErrUnsupported = errors.New("not supported")
	oddPart        = regexp.MustCompile(`^[. ]*$|[\x00-\x1f:]`)
)

const (
	longestName = 1024
	headerBytes = 1 << 20
	longestTail = 1 << 24
)

// Extract unpacks into an empty folder. After an error it is empty again.
func Extract(input, output string, limits Limits) (err error) {
	// A symlink that was there before could lead anywhere.
	if held, err := os.ReadDir(output); err != nil || len(held) > 0 {
		return fmt.Errorf("%w: the output is not an empty folder", ErrUnsupported)
	}
	file, err := os.Open(input)
	if err != nil {
		return err
	}
	defer file.Close()
	defer func() {
		if err != nil {
			made, _ := os.ReadDir(output)
			for _, each := range made {
				os.RemoveAll(filepath.Join(output, each.Name()))
			}
		}
	}()
	into := &folder{output, limits, map[string]bool{}, map[string]bool{}}
	buffered := bufio.NewReader(file)
	if start, _ := buffered.Peek(2); string(start) == "\x1f\x8b" {
		return untar(buffered, into)
	}
	return unzip(file, into)
}

// rationed stops archive/zip from loading a directory of millions of entries before they can be counted.
type rationed struct {
	file *os.File
	left int64
}

func (r *rationed) ReadAt(buffer []byte, offset int64) (int, error) {
	if r.left -= int64(len(buffer)); r.left < 0 {
		return 0, fmt.Errorf("%w: too many entries", ErrUnsupported)
	}
	return r.file.ReadAt(buffer, offset)
}

func unzip(file *os.File, into *folder) error {
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	source := &rationed{file, headerBytes + 512*into.limits.Entries}
	archive, err := zip.NewReader(source, size)
	if err != nil {
		return err
	}
	source.left = math.MaxInt64
	for _, entry := range archive.File {
		if entry.Flags&1 != 0 {
			return fmt.Errorf("%w: %q is encrypted", ErrUnsupported, entry.Name)
		}
		content, err := entry.Open()
		if err != nil {
			return err
		}
		kind := entry.Mode().Type()
		if strings.HasSuffix(entry.Name, `\`) {
			kind = fs.ModeDir
		}
		// archive/zip takes a CRC of zero to mean that there is none, so it is checked here.
		sum := crc32.NewIEEE()
		err = into.add(entry.Name, kind, int64(entry.UncompressedSize64), io.TeeReader(content, sum))
		content.Close()
		if err != nil {
			return err
		}
		if sum.Sum32() != entry.CRC32 {
			return zip.ErrChecksum
		}
	}
	return nil
}

func untar(file io.Reader, into *folder) error {
	inflated, err := gzip.NewReader(file)
	if err != nil {
		return err
	}
	// Extension headers are no entries, so they get a ration of their own.
	source := &io.LimitedReader{R: inflated, N: headerBytes}
	archive := tar.NewReader(source)
	for {
		var read strings.Builder
		source.R = io.TeeReader(inflated, &read)
		header, err := archive.Next()
		// archive/tar also gives EOF after a long name whose entry never comes.
		if err == io.EOF && source.N > 0 && isZeros(read.String()[read.Len()%512:]) {
			break
		} else if err != nil {
			return err
		}
		kind := fs.ModeIrregular
		switch header.Typeflag {
		case tar.TypeXGlobalHeader:
			continue
		case tar.TypeReg:
			kind = 0
		case tar.TypeDir:
			kind = fs.ModeDir
		}
		source.R, source.N = inflated, math.MaxInt64
		if err := into.add(header.Name, kind, header.Size, archive); err != nil {
			return err
		}
		source.N = headerBytes
	}
	// gzip's checksum comes last, so nothing is sound until the padding has been read as well.
	tail, err := io.ReadAll(io.LimitReader(inflated, longestTail))
	if err == nil && (len(tail) == longestTail || !isZeros(string(tail))) {
		return errors.New("data follows the end of the archive")
	}
	return err
}

func isZeros(data string) bool {
	return strings.Trim(data, "\x00") == ""
}

type folder struct {
	path          string
	limits        Limits // TotalBytes counts down.
	seen, folders map[string]bool
}

func (f *folder) add(raw string, kind fs.FileMode, size int64, content io.Reader) error {
	parts, err := safeParts(raw)
	if err != nil {
		return err
	}
	key := strings.ToLower(strings.Join(parts, "/"))
	if f.seen[key] {
		return fmt.Errorf("two entries are named %q", raw)
	}
	f.seen[key] = true
	for depth := 1; depth < len(parts); depth++ { // A deep name makes folders that have no entry.
		f.folders[strings.Join(parts[:depth], "/")] = true
	}
	if int64(len(f.seen)) > f.limits.Entries || int64(len(f.folders)) > f.limits.Entries ||
		size < 0 || size > f.limits.EntryBytes || size > f.limits.TotalBytes {
		return fmt.Errorf("%w: over a limit", ErrUnsupported)
	}
	f.limits.TotalBytes -= size
	target := filepath.Join(f.path, filepath.Join(parts...))
	if kind == fs.ModeDir && size == 0 {
		return os.MkdirAll(target, 0o755)
	} else if kind != 0 {
		return fmt.Errorf("%w: %q is not a plain file or folder", ErrUnsupported, raw)
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	// Both libraries give an error if the content is longer or shorter than its stated size.
	if _, err := io.Copy(file, content); err != nil {
		file.Close()
		return err
	}
	return file.Close()
}

// safeParts refuses rather than repairs: a repair is how "....//" becomes "../".
func safeParts(raw string) (parts []string, err error) {
	for _, part := range strings.Split(strings.TrimSuffix(strings.ReplaceAll(raw, `\`, "/"), "/"), "/") {
		if part == "." {
			continue
		}
		if len(raw) > longestName || oddPart.MatchString(part) {
			return nil, fmt.Errorf("the name %.200q is not safe", raw)
		}
		parts = append(parts, part)
	}
	return parts, nil
}
