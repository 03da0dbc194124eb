package detect

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/resct/resct-gpu/device"
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/internal/excerpt"
	"github.com/resct/resct-gpu/internal/output"
	"github.com/resct/resct-gpu/internal/shard"
	"github.com/resct/resct-gpu/metrics"
	"github.com/resct/resct-gpu/model"
)

// A journal remembers the recordings that are done. It is a folder in which each shard appends lines to a file of its
// own, and reads those of all. A nil journal remembers nothing.
type journal struct {
	folder      string
	fingerprint string
	own         *os.File
	lock        *flock.Flock
	records     map[string][]*record // by key
}

// A line of a journal is one recording.
type line[Events any] struct {
	Key    string   `json:"key"`
	Files  []string `json:"files"` // the stamps of the files written for it
	Events Events   `json:"events"`
}

// A record points to a line. It does not hold the events, since those of a whole archive may not fit in memory.
type record struct {
	files          []string
	path           string
	offset, length int64
}

const (
	journalSuffix = ".done"
	lockInterval  = 30 * time.Millisecond
	lockTimeout   = 3 * time.Second // time for a process that was just killed to release its lock
)

// journalFolder is hidden beside the events. There is none for standard output, a pipe or a device.
func (o *Options) journalFolder() string {
	if o.labelFolder {
		return filepath.Join(o.Events, ".detect"+journalSuffix)
	}
	folder, name := filepath.Split(output.FollowLinks(o.Events))
	if o.Events == "" || !output.IsFolder(folder+".") || output.IsStream(o.Events) {
		return ""
	}
	return filepath.Join(folder, "."+name+journalSuffix)
}

func openJournal(ctx context.Context, folder string, share shard.Shard, fingerprint string) (*journal, error) {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return nil, err
	}
	path := filepath.Join(folder, fmt.Sprintf("%d-of-%d", share.Index, share.Count))
	j := &journal{folder: folder, fingerprint: fingerprint, lock: flock.New(path+".lock", flock.SetPermissions(0o666))}
	ctx, cancel := context.WithTimeoutCause(ctx, lockTimeout, errors.New("another process is doing the same work: give each its own --shard"))
	defer cancel()
	err := acquire(ctx, j.lock)
	if err == nil {
		err = j.load()
	}
	if err == nil {
		j.own, err = os.OpenFile(path+journalSuffix, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	}
	if err != nil {
		return nil, errors.Join(err, j.lock.Close())
	}
	return j, nil
}

func acquire(ctx context.Context, lock *flock.Flock) error {
	_, err := lock.TryLockContext(ctx, lockInterval)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// exclusively runs work while no other shard does.
func (j *journal) exclusively(ctx context.Context, work func() error) error {
	lock := flock.New(filepath.Join(j.folder, "table.lock"), flock.SetPermissions(0o666))
	if err := acquire(ctx, lock); err != nil {
		return err
	}
	return errors.Join(work(), lock.Close())
}

func (j *journal) isEmpty() bool {
	info, err := j.own.Stat()
	return err == nil && info.Size() == 0 && len(j.records) == 0
}

func (j *journal) close(remove bool) error {
	if err := errors.Join(j.own.Close(), j.lock.Close()); err != nil || !remove {
		return err
	}
	return os.RemoveAll(j.folder)
}

func (j *journal) load() error {
	entries, err := os.ReadDir(j.folder)
	j.records = map[string][]*record{}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == journalSuffix {
			err = errors.Join(err, j.loadFile(filepath.Join(j.folder, entry.Name())))
		}
	}
	return err
}

// loadFile ignores lines that a crash cut short.
func (j *journal) loadFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	for lines, offset := bufio.NewReader(file), int64(0); ; {
		text, err := lines.ReadBytes('\n')
		var l line[[0]struct{}] // the events are checked, but not kept
		if json.Unmarshal(text, &l) == nil && l.Key != "" {
			j.records[l.Key] = append(j.records[l.Key], &record{l.Files, path, offset, int64(len(text))})
		}
		offset += int64(len(text))
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// add records a task as done. Its files must be in place.
func (j *journal) add(key string, t task, events []metrics.Event) error {
	if key == "" {
		return nil
	}
	if _, err := j.own.WriteString("\n"); err != nil { // ends a line that was cut short
		return err
	}
	return json.NewEncoder(j.own).Encode(line[[]metrics.Event]{key, t.stamps(), events})
}

// find returns the record of a task whose recording, model and files are all as they were, or nil.
func (j *journal) find(t task) *record {
	if j == nil || len(j.records) == 0 {
		return nil
	}
	for _, r := range j.records[j.key(t)] {
		if !slices.ContainsFunc(t.stamps(), func(s string) bool { return s == "" || !slices.Contains(r.files, s) }) {
			return r
		}
	}
	return nil
}

// replay reads the record's events and passes them on. A nil record, as of a skipped recording, passes on nothing.
func (r *record) replay(name string, to eventSink) error {
	if r == nil {
		return nil
	}
	file, err := os.Open(r.path)
	if err != nil {
		return err
	}
	defer file.Close()
	var l line[[]metrics.Event]
	if err := json.NewDecoder(io.NewSectionReader(file, r.offset, r.length)).Decode(&l); err != nil {
		return fmt.Errorf("%s is damaged, and can be deleted: %w", r.path, err)
	}
	return to(name, l.Events)
}

// key is a digest of all that a recording's events depend on. It is empty if the recording is no regular file.
func (j *journal) key(t task) string {
	if j == nil {
		return ""
	}
	if recording := stamp(t.Path); recording != "" {
		return digest(j.fingerprint, recording)
	}
	return ""
}

func (t task) stamps() (stamps []string) {
	for _, path := range []string{t.eventsPath, t.scoresPath, t.picturePath} {
		if path != "" {
			stamps = append(stamps, stamp(path))
		}
	}
	return stamps
}

// stamp is a digest of a file's path, size, time and middle bytes, or empty if there is no file. The bytes are needed
// because recorders that follow the same schedule write files with the same names, sizes and times.
func stamp(path string) string {
	absolute, _ := filepath.Abs(path)
	info, err := os.Stat(absolute)
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	middle, err := excerpt.Middle(absolute, 4096)
	if err != nil {
		return ""
	}
	return digest(absolute, fmt.Sprint(info.Size(), info.ModTime().UnixNano()), string(middle))
}

// fingerprint changes with the model, its post-processing included, and with the device asked for.
func fingerprint(m *model.Model, on device.Options) string {
	settings, _ := json.Marshal([]any{m.Spec, m.PostProcessing}) // cannot fail: they were read from JSON
	parts := []string{fmt.Sprintf("%s %s", on.Device, on.Precision), string(settings)}
	for _, name := range slices.Sorted(maps.Keys(m.Weights)) {
		parts = append(parts, string(graph.Cast[byte](m.Weights[name].Float32s())))
	}
	return digest(parts...)
}

func digest(parts ...string) string {
	sum := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(sum, "%d:%s", len(part), part)
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:16])
}
