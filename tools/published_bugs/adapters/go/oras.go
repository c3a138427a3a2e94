package main

import (
	"context"
	_ "crypto/sha256"
	"io"
	"os"

	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content/file"
)

// A file store unpacks a layer that is marked as a folder, as `oras pull` has it do.
func unpack(input *os.File, store string) error {
	sum, err := digest.FromReader(input)
	if err != nil {
		return err
	}
	size, _ := input.Seek(0, io.SeekCurrent)
	files, err := file.New(store)
	if err != nil {
		return err
	}
	defer files.Close()
	marks := map[string]string{oci.AnnotationTitle: ".", file.AnnotationUnpack: "true"}
	layer := oci.Descriptor{MediaType: oci.MediaTypeImageLayerGzip, Digest: sum, Size: size, Annotations: marks}
	return files.Push(context.Background(), layer, io.NewSectionReader(input, 0, size))
}
