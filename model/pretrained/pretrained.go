// Package pretrained finds the files of pretrained backbones. [Release.Fetch] is the program's only use of the network.
package pretrained

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/resct/resct-gpu/internal/output"
	"github.com/resct/resct-gpu/internal/pytorch"
)

// A Release is a checkpoint that its authors publish.
type Release struct{ Name, Address, Licence string }

const (
	efficientAT   = "https://github.com/fschmid56/EfficientAT/releases/download/v0.0.1/"
	pretrainedSED = "https://github.com/fschmid56/PretrainedSED/releases/download/v0.0.1/"
	mit           = "its repository's MIT licence"
)

var releases = []Release{
	{"mn04_as", efficientAT + "mn04_as_mAP_432.pt", mit},
	{"mn05_as", efficientAT + "mn05_as_mAP_443.pt", mit},
	{"mn10_as", efficientAT + "mn10_as_mAP_471.pt", mit},
	{"frame_mn06", pretrainedSED + "frame_mn06_strong_1.pt", mit},
	{"frame_mn10", pretrainedSED + "frame_mn10_strong_1.pt", mit},
}

// Names lists the releases.
func Names() (names []string) {
	for _, r := range releases {
		names = append(names, r.Name)
	}
	return names
}

// Named looks a release up, in any letter case.
func Named(name string) (_ Release, found bool) {
	i := slices.IndexFunc(releases, func(r Release) bool { return strings.EqualFold(r.Name, name) })
	if i < 0 {
		return Release{}, false
	}
	return releases[i], true
}

// Path is the place of the release's file in a folder.
func (r Release) Path(folder string) string { return filepath.Join(folder, path.Base(r.Address)) }

// Fetch returns the path of the release's file in a folder, and downloads it if it is not there. log hears where it comes
// from, and progress how many of its bytes have arrived. A total of -1 is not known.
func (r Release) Fetch(ctx context.Context, folder string, log io.Writer, progress func(done, total int)) (string, error) {
	file := r.Path(folder)
	if _, err := os.Stat(file); !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return "", err
	}
	fmt.Fprintf(log, "Downloading %s, under %s, from %s to %s\n", r.Name, r.Licence, r.Address, file)
	data, err := download(ctx, r.Address, progress)
	if err == nil {
		_, err = pytorch.Decode(data) // a proxy's login page must not stay in the cache
	}
	if err != nil {
		return "", fmt.Errorf("cannot download %s: %w. Get %s in another way, and save it as %s", r.Name, err, r.Address, file)
	}
	err = output.Target{Path: file}.WriteBytes(data)
	if _, missing := os.Stat(file); missing == nil {
		err = nil // another run of a sweep may have been first
	}
	return file, err
}

// The limits of a download. The largest release has 20 MB.
var (
	maxBytes = 128 << 20
	patience = 30 * time.Second // without a byte
)

func download(ctx context.Context, address string, progress func(done, total int)) (data []byte, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stalled := time.AfterFunc(patience, func() { cancel(fmt.Errorf("nothing arrived for %s", patience)) })
	defer stalled.Stop()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, failure.Err // without the address, which the caller gives
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the server answers %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	for piece := make([]byte, 64<<10); err == nil; {
		var n int
		n, err = response.Body.Read(piece)
		if data = append(data, piece[:n]...); max(len(data), int(response.ContentLength)) > maxBytes {
			return nil, fmt.Errorf("it is larger than %d MiB", maxBytes>>20)
		}
		stalled.Reset(patience)
		progress(len(data), int(response.ContentLength))
	}
	if errors.Is(err, io.EOF) {
		return data, nil
	}
	return nil, err
}
