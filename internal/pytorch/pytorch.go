// Package pytorch reads the files of torch.save, which are untrusted: nothing in them is executed, and time and memory
// are bounded by their size.
package pytorch

import (
	"archive/zip"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"gorgonia.org/tensor"
)

// MaxBytes is the size of the largest file that is read.
const MaxBytes = 1 << 30

// More limits, far above real use. Containers and storages can be shared, so a small file could describe a huge one.
const (
	maxPickleBytes = 4 << 20
	maxEntries     = 1 << 18
	maxNameBytes   = 500
	maxExpansion   = 8 // elements of all tensors, for each byte of the file
)

// File is the contents of a checkpoint. A name joins the keys and indices that lead to a value with dots, as in
// "state_dict.dense.weight". Objects of other classes are left out.
type File struct {
	Tensors map[string]*tensor.Dense // the floating-point ones that are not empty, as float32; a scalar has the shape [1]
	Values  map[string]any           // nil, bool, int, float64 or string
}

// Read reads the checkpoint at path.
func Read(path string) (*File, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a file", path)
	case info.Size() > MaxBytes:
		return nil, fmt.Errorf("%s is larger than %d MiB, the limit for a PyTorch checkpoint", path, MaxBytes>>20)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	f, err := Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

// Decode is [Read] for a file that is in memory.
func Decode(data []byte) (*File, error) {
	records, err := unzip(data)
	if err != nil {
		return nil, err
	}
	pickle, found := records["data.pkl"]
	switch {
	case !found:
		return nil, errors.New("it is a zip file, but no PyTorch checkpoint")
	case len(pickle) > maxPickleBytes:
		return nil, fmt.Errorf("its list of contents is larger than %d MiB", maxPickleBytes>>20)
	case string(records["byteorder"]) == "big":
		return nil, errors.New("it is from a big-endian machine: load and save it on another")
	}
	root, err := unpickle(pickle)
	if err != nil {
		return nil, fmt.Errorf("it is damaged: its list of contents %w", err)
	}
	r := reader{File{map[string]*tensor.Dense{}, map[string]any{}}, records, maxEntries, min(maxExpansion*len(data), MaxBytes/2)}
	if err := r.add("", root); err != nil {
		return nil, err
	}
	return &r.File, nil
}

// unzip returns the records by their names inside the archive's one folder, with their lengths and checksums verified.
func unzip(data []byte) (map[string][]byte, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	switch {
	case err != nil && bytes.HasPrefix(data, []byte("PK\x03\x04")):
		return nil, errors.New("it is cut short or damaged: copy or download it again")
	case err != nil:
		return nil, errors.New("it is not a checkpoint of PyTorch 1.6 or later")
	}
	records, room := map[string][]byte{}, uint64(len(data))
	for _, f := range archive.File {
		if f.UncompressedSize64 > room {
			return nil, errors.New("its records are larger than itself, so it is compressed or damaged: give the file as PyTorch wrote it")
		}
		room -= f.UncompressedSize64
		_, name, _ := strings.Cut(f.Name, "/")
		if records[name], err = readRecord(f); err != nil {
			return nil, fmt.Errorf("its record %.80q is damaged (%w): copy or download it again", f.Name, err)
		}
	}
	return records, nil
}

func readRecord(f *zip.File) ([]byte, error) {
	if f.Method != zip.Store {
		return nil, errors.New("PyTorch never compresses one")
	}
	record, err := f.Open()
	if err != nil {
		return nil, err
	}
	return io.ReadAll(record)
}

type reader struct {
	File
	records                   map[string][]byte
	entriesLeft, elementsLeft int
}

func (r *reader) add(name string, value any) (err error) {
	if r.entriesLeft--; r.entriesLeft < 0 || len(name) > maxNameBytes {
		return errors.New("its contents are too many, or nested too deeply")
	}
	switch value := value.(type) {
	case nil, bool, int, float64, string:
		r.Values[name] = value
	case *list:
		for i := 0; i < len(value.items) && err == nil; i++ {
			err = r.add(join(name, i), value.items[i])
		}
	case *dict:
		for i := 0; i+1 < len(value.pairs) && err == nil; i += 2 {
			err = r.add(join(name, value.pairs[i]), value.pairs[i+1])
		}
	case *call:
		if value.function != "torch._utils._rebuild_tensor_v2" {
			break
		}
		if err := r.addTensor(name, value.arguments); err != nil {
			return fmt.Errorf("its tensor %.80q %w", name, err)
		}
	}
	return err
}

// join always lengthens the name, which bounds the depth. A key that is neither a number nor some text becomes "?".
func join(name string, key any) string {
	text := cmp.Or(as[string](key), "?")
	if index, ok := key.(int); ok {
		text = strconv.Itoa(index)
	}
	if name == "" {
		return text
	}
	return name + "." + text
}
