// Package safetensors reads and writes files of named tensors: the length of a JSON header, the header, and the
// tensors' little-endian bytes.
package safetensors

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"iter"
	"maps"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/google/renameio/v2"
	"gorgonia.org/tensor"
)

// File is the contents of a file. Tensors are float32, float64 or int64, and not empty.
type File struct {
	Metadata map[string]string
	Tensors  map[string]*tensor.Dense
}

// Format marks what a file is for, so that any other is refused before its tensors are read. The zero Format takes
// every file.
type Format struct {
	Name    string
	Version int // the one written, and the newest that is read
}

const (
	lengthBytes    = 8
	maxHeaderBytes = 16 << 20
	maxHeaderItems = 1 << 20
	maxRank        = 4
	metadataKey    = "__metadata__"
	formatKey      = "format"
	versionKey     = "format_version"
	checksumKey    = "crc32" // optional, so that another program can change a file
)

type entry struct {
	Type    string `json:"dtype"`
	Shape   []int  `json:"shape"`
	Offsets [2]int `json:"data_offsets"`
}

var elementTypes = map[string]tensor.Dtype{"F32": tensor.Float32, "F64": tensor.Float64, "I64": tensor.Int64}

func bytesOf(t *tensor.Dense) (elementType string, data []byte) {
	t = t.Materialize().(*tensor.Dense)
	switch t.Dtype() {
	case tensor.Float64:
		return "F64", t.Raw
	case tensor.Int64:
		return "I64", t.Raw
	default:
		return "F32", t.Raw
	}
}

// checksum covers the metadata and, in the order of their names, the tensors, which copyTensor supplies.
func checksum(metadata map[string]string, names iter.Seq[string], copyTensor func(to io.Writer, name string) error) (string, error) {
	sum := crc32.NewIEEE()
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		if key != checksumKey {
			sum.Write([]byte(key + "\x00" + metadata[key] + "\x00"))
		}
	}
	for _, name := range slices.Sorted(names) {
		sum.Write([]byte(name + "\x00"))
		if err := copyTensor(sum, name); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("%08x", sum.Sum32()), nil
}

// Write replaces the file at path, wholly or not at all. Equal contents give equal bytes.
func (format Format) Write(path string, f File) error {
	metadata := map[string]string{}
	maps.Copy(metadata, f.Metadata)
	metadata[formatKey], metadata[versionKey] = format.Name, strconv.Itoa(format.Version)
	metadata[checksumKey], _ = checksum(metadata, maps.Keys(f.Tensors), func(to io.Writer, name string) error { // a hash never fails
		_, data := bytesOf(f.Tensors[name])
		_, err := to.Write(data)
		return err
	})

	// The widest elements come first, which aligns them all.
	names := slices.Sorted(maps.Keys(f.Tensors))
	slices.SortStableFunc(names, func(a, b string) int { return int(f.Tensors[b].Dtype().Size()) - int(f.Tensors[a].Dtype().Size()) })
	header, parts, offset := map[string]any{metadataKey: metadata}, [][]byte{nil, nil}, 0
	for _, name := range names {
		elementType, data := bytesOf(f.Tensors[name])
		header[name] = entry{elementType, append([]int{}, f.Tensors[name].Shape()...), [2]int{offset, offset + len(data)}}
		parts, offset = append(parts, data), offset+len(data)
	}
	text, err := json.Marshal(header)
	if err != nil {
		return err
	}
	for len(text)%lengthBytes != 0 {
		text = append(text, ' ')
	}
	if len(text) > maxHeaderBytes || hasTooManyItems(text) {
		return fmt.Errorf("cannot write %s: its header would exceed %d MiB or %d entries", path, maxHeaderBytes>>20, maxHeaderItems)
	}
	parts[0], parts[1] = binary.LittleEndian.AppendUint64(nil, uint64(len(text))), text
	if err := renameio.WriteFile(path, slices.Concat(parts...), 0o666, renameio.WithTempDir(filepath.Dir(path))); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, cmp.Or(errors.Unwrap(err), err)) // without the temporary name
	}
	return nil
}
