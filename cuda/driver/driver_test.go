//go:build cuda

package driver

import (
	"bytes"
	_ "embed"
	"encoding/binary"
	"errors"
	"strings"
	"sync"
	"testing"
)

//go:embed testdata/add.ptx
var addPTX []byte

// Every side of the grid exceeds 1, so that losing one leaves words untouched.
var grid = [3]int{2, 3, 5}

const (
	threads = 32
	words   = 2 * 3 * 5 * threads
	size    = 4 * words
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func closeLater(t *testing.T, release func() error) {
	t.Helper()
	t.Cleanup(func() { must(t, release()) })
}

func wantError(t *testing.T, err error, prefix string) {
	t.Helper()
	if err == nil || !strings.HasPrefix(err.Error(), prefix) {
		t.Errorf("got error %v, want one that starts with %q", err, prefix)
	}
}

// fixture is a device with one stream and the kernel of testdata/add.ptx.
type fixture struct {
	*testing.T
	device *Device
	stream *Stream
	add    *Function
}

func onDevice(t *testing.T, test func(f *fixture)) {
	t.Helper()
	device, err := Open()
	if err != nil {
		t.Skip(err)
	}
	closeLater(t, device.Close)
	must(t, device.Do(func() error {
		f := &fixture{T: t, device: device}
		module, err := LoadModule(addPTX)
		must(t, err)
		f.later(module.Unload)
		f.add, err = module.Function("add")
		must(t, err)
		f.stream = f.newStream()
		test(f)
		return nil
	}))
}

func (f *fixture) later(release func() error) {
	closeLater(f.T, func() error { return f.device.Do(release) })
}

func (f *fixture) newStream() *Stream {
	s, err := NewStream()
	must(f.T, err)
	f.later(s.Close)
	return s
}

func (f *fixture) newEvent() *Event {
	e, err := NewEvent()
	must(f.T, err)
	f.later(e.Close)
	return e
}

func (f *fixture) buffer(value uint32) Pointer {
	p, err := Alloc(size)
	must(f.T, err)
	f.later(func() error { return Free(p) })
	must(f.T, f.stream.Write(p, filled(value)))
	return p
}

func (f *fixture) want(p Pointer, value uint32) {
	f.Helper()
	got := make([]byte, size)
	must(f.T, f.stream.Read(got, p))
	if !bytes.Equal(got, filled(value)) {
		f.Errorf("not every word is %d: the buffer starts % x and ends % x", value, got[:8], got[size-8:])
	}
}

func (f *fixture) launch(s *Stream, p Pointer, amount uint32) error {
	argument := addArgument(p, amount)
	defer clear(argument)
	return s.Launch(f.add, grid, threads, 0, argument)
}

func filled(value uint32) []byte {
	return bytes.Repeat(binary.LittleEndian.AppendUint32(nil, value), words)
}

func addArgument(p Pointer, amount uint32) []byte {
	argument := make([]byte, 4096)
	binary.LittleEndian.PutUint64(argument, uint64(p))
	binary.LittleEndian.PutUint32(argument[4092:], amount)
	return argument
}

func TestDeviceDescription(t *testing.T) {
	onDevice(t, func(f *fixture) {
		d := f.device
		if d.Name == "" || d.Major < 8 || d.Multiprocessors < 1 || !strings.Contains(d.DriverVersion, ".") ||
			d.SharedPerBlock <= 48<<10 || d.SharedPerBlock >= d.SharedPerMultiprocessor {
			t.Errorf("implausible device %+v", d)
		}
		free, total, err := d.Memory()
		if err != nil || free <= 0 || free > total {
			t.Errorf("Memory() = %d, %d, %v", free, total, err)
		}
	})
}

func TestStreamRunsInOrder(t *testing.T) {
	onDevice(t, func(f *fixture) {
		a, b := f.buffer(10), f.buffer(0)
		must(t, f.launch(f.stream, a, 5))
		must(t, f.stream.Copy(b, a, size))
		must(t, f.stream.Zero(a, size))
		must(t, f.launch(f.stream, a, 1))
		f.want(a, 1)
		f.want(b, 15)

		must(t, f.launch(f.stream, b, 100))
		data := filled(7)
		must(t, f.stream.Write(b, data))
		clear(data)
		must(t, f.stream.Write(b, nil))
		must(t, f.stream.Read(nil, b))
		f.want(b, 7)
	})
}

func TestUploadOnAnotherStream(t *testing.T) {
	onDevice(t, func(f *fixture) {
		p, copies, uploaded := f.buffer(0), f.newStream(), f.newEvent()
		pinned, err := AllocPinned(size)
		must(t, err)
		f.later(func() error { return FreePinned(pinned) })
		for value := range uint32(3) {
			must(t, uploaded.Synchronize())
			copy(pinned, filled(value))
			must(t, copies.Upload(p, pinned))
			must(t, copies.Record(uploaded))
			must(t, f.stream.Wait(uploaded))
			must(t, f.launch(f.stream, p, 20))
			f.want(p, value+20)
		}
	})
}

func TestGraphForksAndJoins(t *testing.T) {
	onDevice(t, func(f *fixture) {
		a, b := f.buffer(0), f.buffer(0)
		side, fork, join := f.newStream(), f.newEvent(), f.newEvent()
		graph, err := f.stream.Capture(func() error {
			return errors.Join(
				f.launch(f.stream, a, 1), f.stream.Record(fork),
				side.Wait(fork), side.Copy(b, a, size), f.launch(side, b, 10), side.Record(join),
				f.stream.Wait(join), f.stream.Copy(a, b, size))
		})
		must(t, err)
		f.later(graph.Close)
		f.want(a, 0)
		for range 3 {
			must(t, graph.Launch(f.stream))
		}
		f.want(a, 33)
	})
}

func TestStreamSurvivesFailedCapture(t *testing.T) {
	onDevice(t, func(f *fixture) {
		p := f.buffer(0)
		stop := errors.New("stop")
		_, err := f.stream.Capture(func() error { return errors.Join(f.launch(f.stream, p, 100), stop) })
		wantError(t, err, "stop")
		_, err = f.stream.Capture(f.stream.Synchronize)
		wantError(t, err, "cuStreamSynchronize: ")
		must(t, f.launch(f.stream, p, 1))
		f.want(p, 1)
	})
}

func TestLargeSharedMemory(t *testing.T) {
	onDevice(t, func(f *fixture) {
		p, shared := f.buffer(0), f.device.SharedPerBlock
		wantError(t, f.stream.Launch(f.add, grid, threads, shared, addArgument(p, 1)), "cuLaunchKernel add: ")
		wantError(t, f.add.AllowShared(shared+1), "cuFuncSetAttribute add: ")
		must(t, f.add.AllowShared(shared))
		must(t, f.stream.Launch(f.add, grid, threads, shared, addArgument(p, 1)))
		f.want(p, 1)
	})
}

func TestErrorsNameTheCall(t *testing.T) {
	onDevice(t, func(f *fixture) {
		_, err := Alloc(1 << 42)
		wantError(t, err, "cuMemAlloc: ")
		if !errors.Is(err, ErrOutOfMemory) {
			t.Errorf("%v is not ErrOutOfMemory", err)
		}
		_, err = LoadModule([]byte("not a kernel"))
		wantError(t, err, "cuModuleLoadData: ")
		if errors.Is(err, ErrOutOfMemory) {
			t.Errorf("%v passes for ErrOutOfMemory", err)
		}
		f.want(f.buffer(3), 3)
	})
}

func TestDoNestsAndSpansGoroutines(t *testing.T) {
	onDevice(t, func(f *fixture) {
		inner := errors.New("inner")
		if err := f.device.Do(func() error { return inner }); !errors.Is(err, inner) {
			t.Errorf("Do returned %v", err)
		}
		p := f.buffer(0)
		var group sync.WaitGroup
		for range 16 {
			group.Go(func() {
				if err := f.device.Do(func() error { return f.launch(f.stream, p, 1) }); err != nil {
					t.Error(err)
				}
			})
		}
		group.Wait()
		f.want(p, 16)
	})
}
