package pytorch

import (
	"archive/zip"
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func fixture(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// archive has a pickle, and the storage "0" of four float32 values.
func archive(pickle string) []byte {
	var file bytes.Buffer
	w := zip.NewWriter(&file)
	for name, data := range map[string]string{"f/data.pkl": pickle, "f/data/0": "0123456789abcdef"} {
		record, _ := w.CreateHeader(&zip.FileHeader{Name: name})
		_, _ = record.Write([]byte(data))
	}
	_ = w.Close()
	return file.Bytes()
}

// view is the pickle of a vector in that storage. Each argument is the pickle of a number.
func view(length, offset, size, stride string) string {
	return "ctorch._utils\n_rebuild_tensor_v2\n((U\x07storagectorch\nFloatStorage\nU\x010U\x03cpu" + length + "tQ" + offset + size + "\x85" + stride + "\x85tR."
}

func TestReadsWhatPyTorchWrites(t *testing.T) {
	type dense struct {
		shape  []int
		values []float32
	}
	tensors := map[string]dense{
		"weights.plain":      {[]int{3, 4}, []float32{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}},
		"weights.transposed": {[]int{4, 3}, []float32{0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11}},
		"weights.part":       {[]int{3}, []float32{5, 7, 9}},
		"weights.parameter":  {[]int{2}, []float32{1.5, -2}},
		"weights.half":       {[]int{2}, []float32{0.25, -3}},
		"weights.bfloat":     {[]int{2}, []float32{0.25, -3}},
		"weights.scalar":     {[]int{1}, []float32{2.5}},
	}
	values := map[string]any{
		"settings.name": "crnn", "settings.7": -70000, "settings.large": -1 << 40, "settings.rate": 0.5, "settings.on": true, "unknown.4": nil,
		"settings.pooling.0.0": 2, "settings.pooling.0.1": 2, "settings.pooling.1.0": 1, "settings.pooling.1.1": 300,
	}
	for _, name := range []string{"protocol2.pt", "protocol4.pt"} {
		f, err := Read(filepath.Join("testdata", name))
		if err != nil {
			t.Fatal(err)
		}
		got := map[string]dense{}
		for name, d := range f.Tensors {
			got[name] = dense{d.Shape(), d.Float32s()}
		}
		if !reflect.DeepEqual(got, tensors) || !reflect.DeepEqual(f.Values, values) {
			t.Errorf("%s has %v and %v", name, got, f.Values)
		}
	}
}

func TestReadsRealLayouts(t *testing.T) {
	const shared = "../../../shared/pretrained/"
	if _, err := os.Stat(shared); err != nil {
		t.Skip("the checkpoints in ../shared are absent")
	}
	backbone, err := Read(shared + "mn04_as.pt")
	baseline, other := Read(shared + "dcase-baseline.ckpt")
	if err := cmp.Or(err, other); err != nil {
		t.Fatal(err)
	}
	parameters := 0
	for name, d := range backbone.Tensors {
		if !strings.Contains(name, "running_") {
			parameters += d.Size()
		}
	}
	if parameters != 983_599 {
		t.Errorf("mn04 has %d parameters", parameters)
	}
	student, teacher := baseline.Tensors["sed_student.dense.bias"].Float32s(), baseline.Tensors["state_dict.sed_teacher.dense.bias"].Float32s()
	if rate := baseline.Values["hyper_parameters.data.fs"]; student[3] == 0 || student[3] != -teacher[3] || rate != 16000 {
		t.Errorf("the biases are %v and %v, and the rate is %v", student, teacher, rate)
	}
}

func TestRefusesDamage(t *testing.T) {
	whole := fixture(t, "protocol2.pt")
	flipped := bytes.Replace(whole, []byte("\x00\x00\xc0\x3f"), []byte("\x00\x00\xc0\x3e"), 1)
	doubling := "]" + strings.Repeat("q\x00h\x00\x86", 60) + "."
	for name, c := range map[string]struct {
		data []byte
		want string
	}{
		"empty":          {nil, "not a checkpoint"},
		"zeros":          {make([]byte, 4096), "not a checkpoint"},
		"cut":            {whole[:len(whole)/2], "cut short"},
		"flipped bit":    {flipped, "checksum"},
		"another zip":    {bytes.ReplaceAll(whole, []byte("data.pkl"), []byte("data.txt")), "no PyTorch checkpoint"},
		"huge text":      {archive("\x96\xff\xff\xff\xff\xff\xff\xff\x3f."), "ends early"},
		"huge pickle":    {archive(strings.Repeat("N", maxPickleBytes+1)), "larger than 4 MiB"},
		"empty stack":    {archive("\x86."), "does not have"},
		"cycle":          {archive("]q\x00h\x00a."), "nested too deeply"},
		"nameless cycle": {archive("}q\x00U\x00h\x00s."), "nested too deeply"},
		"doubling":       {archive(doubling), "too many"},
		"short record":   {archive(view("K\x05", "K\x00", "K\x05", "K\x01")), "has 4 of 5"},
		"beyond":         {archive(view("K\x04", "K\x01", "K\x04", "K\x01")), "reaches beyond"},
		"negative":       {archive(view("K\x04", "K\x00", "J\xff\xff\xff\xff", "K\x01")), "malformed"},
		"repeated value": {archive(view("K\x04", "K\x00", "J\x00\x00\x00\x10", "K\x00")), "far larger"},
	} {
		if _, err := Decode(c.data); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestRefusesAnOversizedFileUnread(t *testing.T) {
	path := filepath.Join(t.TempDir(), "huge.pt")
	if err := cmp.Or(os.WriteFile(path, nil, 0o600), os.Truncate(path, MaxBytes+1)); err != nil {
		t.Fatal(err)
	}
	if _, err := Read(path); err == nil || !strings.Contains(err.Error(), "huge.pt is larger") {
		t.Error(err)
	}
}

// FuzzDecode takes its input both as a file and as a pickle, since checksums keep most changes from reaching the latter.
func FuzzDecode(f *testing.F) {
	for _, name := range []string{"protocol2.pt", "protocol4.pt"} {
		records, _ := unzip(fixture(f, name))
		f.Add(records["data.pkl"])
	}
	pickle := view("K\x04", "K\x01", "K\x02", "K\x02")
	f.Add([]byte(pickle))
	f.Add(archive(pickle))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, file := range [][]byte{data, archive(string(data))} {
			decoded, err := Decode(file)
			if err != nil {
				continue
			}
			for name, d := range decoded.Tensors {
				if n := len(d.Float32s()); n != d.Shape().TotalSize() || n > maxExpansion*len(file) {
					t.Errorf("%q has %d values for the shape %v", name, n, d.Shape())
				}
			}
		}
	})
}
