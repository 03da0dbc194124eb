// Package safetensors reads and writes files of named tensors: the length of a JSON header, the header, and the
// tensors' little-endian bytes.
package safetensors

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/google/renameio/v2"
	"gorgonia.org/tensor"

	"github.com/resct/resct-gpu/graph"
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
		return "F64", graph.Cast[byte](t.Float64s())
	case tensor.Int64:
		return "I64", graph.Cast[byte](t.Int64s())
	default:
		return "F32", graph.Cast[byte](t.Float32s())
	}
}

func (f File) checksum() string {
	sum := crc32.NewIEEE()
	for _, key := range slices.Sorted(maps.Keys(f.Metadata)) {
		if key != checksumKey {
			sum.Write([]byte(key + "\x00" + f.Metadata[key] + "\x00"))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(f.Tensors)) {
		_, data := bytesOf(f.Tensors[name])
		sum.Write([]byte(name + "\x00"))
		sum.Write(data)
	}
	return fmt.Sprintf("%08x", sum.Sum32())
}

// Write replaces the file at path, wholly or not at all. Equal contents give equal bytes.
func (format Format) Write(path string, f File) error {
	metadata := map[string]string{}
	maps.Copy(metadata, f.Metadata)
	metadata[formatKey], metadata[versionKey] = format.Name, strconv.Itoa(format.Version)
	metadata[checksumKey] = File{metadata, f.Tensors}.checksum()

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
	if len(text) > maxHeaderBytes {
		return fmt.Errorf("cannot write %s: its header would exceed %d MiB", path, maxHeaderBytes>>20)
	}
	parts[0], parts[1] = binary.LittleEndian.AppendUint64(nil, uint64(len(text))), text
	if err := renameio.WriteFile(path, slices.Concat(parts...), 0o666, renameio.WithTempDir(filepath.Dir(path))); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

// Read reads the file at path. Its errors name the file.
func (format Format) Read(path string) (File, error) {
	file, err := os.Open(path)
	if err != nil {
		return File{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return File{}, err
	}
	f, err := format.Decode(io.NewSectionReader(file, 0, info.Size()))
	if err != nil {
		return File{}, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

// Decode reads a file's bytes, in memory bounded by their number.
func (format Format) Decode(r *io.SectionReader) (File, error) {
	header, start, err := readHeader(r)
	if err != nil {
		return File{}, fmt.Errorf("not a %s: %w", format.Name, err)
	}
	f := File{Tensors: map[string]*tensor.Dense{}}
	_ = json.Unmarshal(header[metadataKey], &f.Metadata) // without metadata the format is unknown, which is said next
	delete(header, metadataKey)
	if err := format.check(f.Metadata); err != nil {
		return File{}, err
	}
	left := r.Size() - start
	for _, name := range slices.Sorted(maps.Keys(header)) {
		t, err := readTensor(io.NewSectionReader(r, start, r.Size()-start), header[name], left)
		if err != nil {
			return File{}, fmt.Errorf("damaged: the tensor %.80q %w", name, err)
		}
		f.Tensors[name], left = t, left-int64(t.MemSize())
	}
	if sum, ok := f.Metadata[checksumKey]; ok && sum != f.checksum() {
		return File{}, errors.New("damaged: its contents do not match its checksum")
	}
	return f, nil
}

func readHeader(r *io.SectionReader) (header map[string]json.RawMessage, end int64, err error) {
	var length uint64
	if binary.Read(r, binary.LittleEndian, &length) != nil || length > maxHeaderBytes {
		return nil, 0, errors.New("it is not a safetensors file")
	}
	if end = lengthBytes + int64(length); end > r.Size() {
		return nil, 0, errors.New("it ends within its header")
	}
	if json.NewDecoder(io.LimitReader(r, int64(length))).Decode(&header) != nil {
		return nil, 0, errors.New("its header is damaged")
	}
	return header, end, nil
}

func (format Format) check(metadata map[string]string) error {
	version, err := strconv.Atoi(metadata[versionKey])
	switch {
	case format == Format{}:
		return nil
	case metadata[formatKey] != format.Name:
		return fmt.Errorf("not a %s: it holds tensors that were saved for another purpose", format.Name)
	case err != nil || version < 1:
		return errors.New("damaged: it has no format version")
	case version > format.Version:
		return fmt.Errorf("it has format version %d, and this release reads up to %d: use a newer one", version, format.Version)
	}
	return nil
}

// readTensor takes at most room bytes, so that tensors which overlap cannot multiply a file's size.
func readTensor(data *io.SectionReader, description json.RawMessage, room int64) (*tensor.Dense, error) {
	var e entry
	err := json.Unmarshal(description, &e)
	elementType, known := elementTypes[e.Type]
	if err != nil || !known || len(e.Shape) > graph.MaxRank {
		return nil, errors.New("has an unknown type or shape")
	}
	size := int64(elementType.Size())
	for _, length := range e.Shape {
		if length < 1 || int64(length) > room/size {
			return nil, errors.New("does not fit in the file, which may have been cut short")
		}
		size *= int64(length)
	}
	t := tensor.New(tensor.Of(elementType), tensor.WithShape(e.Shape...))
	_, bytes := bytesOf(t)
	if n, _ := data.ReadAt(bytes, int64(e.Offsets[0])); n != len(bytes) || e.Offsets[1]-e.Offsets[0] != n {
		return nil, errors.New("lies outside the file, which may have been cut short")
	}
	return t, nil
}
