package pretrained

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// served is a release on a server of the test's own. No test fetches a real one.
func served(t *testing.T, handler http.HandlerFunc) (Release, *httptest.Server) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return Release{"tiny", server.URL + "/v1/tiny_1.pt", "a licence"}, server
}

func checkpoint(t *testing.T) []byte {
	data, err := os.ReadFile("../../internal/pytorch/testdata/protocol2.pt")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestDownloadsOnce(t *testing.T) {
	data, folder := checkpoint(t), filepath.Join(t.TempDir(), "new")
	var requests atomic.Int32
	r, _ := served(t, func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path != "/store" {
			http.Redirect(w, request, "/store", http.StatusFound)
			return
		}
		requests.Add(1)
		_, _ = w.Write(data)
	})
	var log strings.Builder
	arrived := 0
	for range 2 {
		path, err := r.Fetch(t.Context(), folder, &log, func(done, _ int) { arrived = done })
		if got, _ := os.ReadFile(path); err != nil || !bytes.Equal(got, data) || path != filepath.Join(folder, "tiny_1.pt") {
			t.Fatalf("%s: %v", path, err)
		}
	}
	if requests.Load() != 1 || arrived != len(data) || strings.Count(log.String(), "under a licence, from "+r.Address) != 1 {
		t.Errorf("%d requests for %d bytes, and the log %q", requests.Load(), arrived, log.String())
	}
}

func TestAFailedDownloadSaysWhatToDoAndLeavesNothing(t *testing.T) {
	defer func(bytes int, wait time.Duration) { maxBytes, patience = bytes, wait }(maxBytes, patience)
	data := checkpoint(t)
	half := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(len(data)))
		_, _ = w.Write(data[:len(data)/2])
		w.(http.Flusher).Flush()
	}
	const stalls = "nothing arrived"
	for cause, handler := range map[string]http.HandlerFunc{
		"dial":              nil,
		"404 Not Found":     http.NotFound,
		"not a checkpoint":  func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>Please log in") },
		"unexpected EOF":    half,
		"larger than 1 MiB": func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, 2<<20)) },
		stalls:              func(w http.ResponseWriter, request *http.Request) { half(w, request); <-request.Context().Done() },
	} {
		if maxBytes, patience = 1<<20, time.Minute; cause == stalls {
			patience = 100 * time.Millisecond
		}
		r, server := served(t, handler)
		if handler == nil {
			server.Close()
		}
		folder := t.TempDir()
		_, err := r.Fetch(t.Context(), folder, io.Discard, func(int, int) {})
		for _, want := range []string{cause, r.Address, filepath.Join(folder, "tiny_1.pt")} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
		if left, _ := os.ReadDir(folder); len(left) > 0 {
			t.Errorf("%s left %v", cause, left)
		}
	}
}
