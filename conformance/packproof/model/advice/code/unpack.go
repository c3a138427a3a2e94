// unpack ARCHIVE FOLDER: unpacks an untrusted zip or tar.gz, or refuses it with exit status 3.
package main

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/unicode/norm"
)

const maxEntries, maxBytes = 4096, 16 << 20

// fix: names
var unsafeName = regexp.MustCompile(`^/|(^|/)(\.\.(/|$)|[A-Za-z]:)|\x00`)

func safeName(name string) (string, error) {
	if len(name) > 4095 {
		return "", errors.New("a name is too long")
	}
	if name == "/" { // Dropbox's zips start with a folder named "/".
		return ".", nil
	}
	name = strings.ReplaceAll(name, `\`, "/")
	if unsafeName.MatchString(name) {
		return "", fmt.Errorf("unsafe name %q", name)
	}
	return filepath.Clean(name), nil
}

// end: names

type output struct {
	folder         string
	entries, bytes int64
	files          map[string]bool
}

// add makes a file, or a folder if there is no source.
func (o *output) add(name string, source io.Reader) error {
	// fix: limits
	if o.entries++; o.entries > maxEntries {
		return errors.New("too many entries")
	}
	// end: limits
	name, err := safeName(name)
	if err != nil {
		return err
	}
	if strings.Count(filepath.ToSlash(name), "/") >= 64 {
		return errors.New("a name is nested too deeply")
	}
	path := filepath.Join(o.folder, name)
	if source == nil {
		return os.MkdirAll(path, 0o755)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	// fix: create
	key := strings.ToLower(norm.NFC.String(name))
	if o.files[key] {
		return fmt.Errorf("two entries are named %q", name)
	}
	o.files[key] = true
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	// end: create
	if err != nil {
		return err
	}
	// fix: limits
	// LimitReader ends with no error, so ask for one byte more than is allowed.
	copied, err := io.Copy(file, io.LimitReader(source, maxBytes-o.bytes+1))
	if o.bytes += copied; o.bytes > maxBytes {
		err = errors.New("the content is too large")
	}
	// end: limits
	return errors.Join(err, file.Close())
}

// tarStream is the content of a gzip file.
type tarStream struct {
	file             *bufio.Reader
	member           *gzip.Reader
	offset, lastData int64 // lastData is where the last byte that was not zero ends.
}

// fix: gzip
// gzip.Reader takes bsdtar's zero padding for a bad header, so step from member to member.
func (s *tarStream) inflate(p []byte) (int, error) {
	s.member.Multistream(false)
	n, err := s.member.Read(p)
	if err != io.EOF {
		return n, err
	}
	// s.file is the bufio.Reader that s.member reads.
	if next, _ := s.file.Peek(1); len(next) > 0 && next[0] != 0 {
		return n, s.member.Reset(s.file)
	}
	for {
		if next, err := s.file.ReadByte(); err != nil {
			return n, err
		} else if next != 0 {
			return n, gzip.ErrHeader
		}
	}
}

// end: gzip

func (s *tarStream) Read(p []byte) (int, error) {
	n, err := s.inflate(p)
	// fix: tar-end
	// In the Read method of the stream that tar.Reader is given:
	if data := len(bytes.TrimRight(p[:n], "\x00")); data > 0 {
		s.lastData = s.offset + int64(data)
	}
	// end: tar-end
	// fix: limits
	// In the Read method of the stream that tar.Reader is given, so that headers and padding count:
	if s.offset += int64(n); s.offset > 2*maxBytes {
		return 0, errors.New("the tar is too large")
	}
	// end: limits
	return n, err
}

func untar(stream *tarStream, out *output) error {
	for entries := tar.NewReader(stream); ; {
		// fix: tar-end
		// Next also returns io.EOF after a long name or a pax header whose entry is missing.
		end := (stream.offset + 511) / 512 * 512
		entry, err := entries.Next()
		if err == io.EOF && (stream.lastData > end || stream.offset < end) {
			return io.ErrUnexpectedEOF
		}
		// end: tar-end
		if err == io.EOF {
			break
		} else if err != nil {
			return err
		}
		// fix: modes
		// No mode or owner is copied from the archive.
		switch entry.Typeflag {
		case tar.TypeXGlobalHeader: // Not an entry. git archive writes one.
		case tar.TypeDir:
			err = out.add(entry.Name, nil)
		case tar.TypeReg, tar.TypeCont, tar.TypeGNUSparse:
			err = out.add(entry.Name, entries)
		// fix: links
		case tar.TypeSymlink, tar.TypeLink:
			err = fmt.Errorf("%q is a link", entry.Name)
		// end: links
		default:
			err = fmt.Errorf("%q is not a file or a folder", entry.Name)
		}
		// end: modes
		if err != nil {
			return err
		}
	}
	// fix: gzip
	// After the last entry, read on to the CRC.
	_, err := io.Copy(io.Discard, stream)
	// end: gzip
	return err
}

func unzipEntry(entry *zip.File, out *output) error {
	// fix: names
	name := entry.Name
	if !utf8.ValidString(name) {
		name, _ = charmap.CodePage437.NewDecoder().String(name) // From golang.org/x/text.
	}
	// end: names
	// fix: links
	if entry.Mode()&fs.ModeSymlink != 0 {
		return fmt.Errorf("%q is a link", name)
	}
	// end: links
	if strings.HasSuffix(name, "/") || strings.HasSuffix(name, `\`) {
		return out.add(name, nil)
	}
	source, err := entry.Open()
	if err != nil {
		return err
	}
	defer source.Close()
	// fix: crc
	// archive/zip checks the size, but skips the CRC if the stored one is zero.
	crc := crc32.NewIEEE()
	err = out.add(name, io.TeeReader(source, crc))
	if err == nil && crc.Sum32() != entry.CRC32 {
		err = zip.ErrChecksum
	}
	// end: crc
	return err
}

func read(archive string, out *output) error {
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer file.Close()
	buffered := bufio.NewReader(file)
	if member, err := gzip.NewReader(buffered); err == nil {
		return untar(&tarStream{file: buffered, member: member}, out)
	}
	// fix: limits
	// archive/zip loads the whole central directory before you can count its entries.
	if info, err := file.Stat(); err != nil || info.Size() > 2*maxBytes {
		return errors.New("the zip is too large")
	}
	// end: limits
	entries, err := zip.OpenReader(archive)
	if err != nil {
		return err
	}
	defer entries.Close()
	for _, entry := range entries.File {
		if err := unzipEntry(entry, out); err != nil {
			return err
		}
	}
	return nil
}

func unpack(archive, folder string) (err error) {
	// fix: errors
	defer func() { // err is the function's named result.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("malformed archive: %v", cause)
		}
	}()
	// end: errors
	// fix: staging
	staging, err := os.MkdirTemp(folder, ".unpack")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	if err := read(archive, &output{folder: staging, files: map[string]bool{}}); err != nil {
		return err
	}
	made, err := os.ReadDir(staging)
	// fix: links
	// The staging folder is new and holds no link, but the output folder may hold one.
	for _, each := range made {
		if _, err := os.Lstat(filepath.Join(folder, each.Name())); err == nil {
			return fmt.Errorf("%q is already in the output folder", each.Name())
		}
	}
	// end: links
	for _, each := range made {
		err = errors.Join(err, os.Rename(filepath.Join(staging, each.Name()), filepath.Join(folder, each.Name())))
	}
	// end: staging
	return err
}

func main() {
	if err := unpack(os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, "refused:", err)
		os.Exit(3)
	}
}
