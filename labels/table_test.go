package labels

import (
	"bytes"
	"flag"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	textunicode "golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/resct/resct-gpu/metrics"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func save(tb testing.TB, text string) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), "t.tsv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		tb.Fatal(err)
	}
	return path
}

const (
	eventHeader = "filename\tonset\toffset\tevent_label\n"
	cleanEvents = eventHeader + "a b.wav\t0.5\t1.25\tCafé\nquiet.wav\t\t\t\n"
)

func TestReadsTablesAsTheyAreSaved(t *testing.T) {
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(cleanEvents) }
	utf16, _ := textunicode.UTF16(textunicode.LittleEndian, textunicode.UseBOM).NewEncoder().String(cleanEvents)
	want := metrics.Events{"a b.wav": {{Onset: 0.5, Offset: 1.25, Label: "Café"}}, "quiet.wav": nil}
	for name, text := range map[string]string{
		"clean":           cleanEvents,
		"commas":          replace("\t", ", "),
		"decimal commas":  replace("\t", ";", "0.5", "0,5", "1.25", "1,25"),
		"CRLF":            replace("\n", "\r\n"),
		"CR":              replace("\n", "\r"),
		"BOM":             "\ufeff" + cleanEvents,
		"UTF-16":          utf16,
		"header spelling": replace("filename", "File Name", "onset", " Onset (s)", "event_label", "LABEL"),
		"title rows":      "My \"best\" labels\n\nsep=\t\n" + cleanEvents,
		"filler":          replace("Café\n", "Café\n\n\t\t\t\n  \n# checked\n"+eventHeader),
		"quotes":          replace("a b.wav", `"a b.wav"`, "0.5", `"0.5"`),
		"decomposed":      replace("é", "e\u0301"),
		"R":               replace("\t\t\t", "\tNA\tNA\tNA"),
		"trimmed":         replace("\t\t\t\n", ""),
		"trailing tabs":   replace("Café", "Café\t\t"),
		"pandas":          ",event_label,offset,onset,note,filename\n0,Café,1.25,0.5,\"two\nlines\",a b.wav\n1,,,,,quiet.wav\n",
	} {
		if got, err := ReadEvents(save(t, text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func errorOf[T any](read func(string) (T, error)) func(string) error {
	return func(path string) error { _, err := read(path); return err }
}

func TestErrorsNameLineAndCause(t *testing.T) {
	events, durations, scores := errorOf(ReadEvents), errorOf(ReadDurations), errorOf(ReadScores)
	for _, c := range []struct {
		read       func(string) error
		text, want string
	}{
		{events, "", "t.tsv: this is not a table with the columns"},
		{durations, "a.wav\t1\n", "t.tsv: found no header row"},
		{events, "title\nfilename,onset,event_label\n", "t.tsv:2: the header has no column offset"},
		{events, "filename,onset,offset,label,Onset\n", "t.tsv:1: the header has two columns named onset"},
		{events, "\n" + eventHeader + "\na\t1\t2 s\tDog\n", `t.tsv:4: offset is "2 s"`},
		{events, eventHeader + "a\tnan\t2\tDog\n", `t.tsv:2: onset is "nan"`},
		{events, eventHeader + "a\t1\tinf\tDog\n", "t.tsv:2: offset +Inf is not between"},
		{events, eventHeader + "a\t\t2\tDog\n", "t.tsv:2: onset is empty"},
		{events, eventHeader + "a\t3\t2\tDog\n", "t.tsv:2: offset 2 is before onset 3"},
		{events, eventHeader + "a\t1\t2\t\n", "t.tsv:2: the event from 1 to 2 s has no label"},
		{events, eventHeader + "\t1\t2\tDog\n", "t.tsv:2: filename is empty"},
		{events, eventHeader + "a\t1.5\t1,234\tDog\n", "decimal mark"},
		{events, eventHeader + "a 1 2 Dog\n", "t.tsv:2: the row \"a 1 2 Dog\" is not separated"},
		{events, eventHeader + "a\t1\t2\t\"Dog\nb\t1\t2\tCat\n", "t.tsv:2: stray quotation mark"},
		{events, eventHeader + "a\t1\t2\tCaf\xe9\n", "t.tsv:2: this is not UTF-8"},
		{events, eventHeader + strings.Repeat("a\tx\n", 99), `t.tsv:2: onset is "x", which is not a plain number such as 1234.5 (and 98 more rows like it)`},
		{errorOf(Read), "filename,event_labels\na,Dog,Cat\n", "t.tsv:2: the row has 3 cells"},
		{durations, "filename,duration\na,1\na,1.0\na,2\n", "t.tsv:4: a lasts 2 s here but 1 s"},
		{durations, "filename,duration\na,0\n", "t.tsv:2: duration 0"},
		{scores, "onset,offset\n", "t.tsv:1: the header names no class"},
		{scores, "onset,offset,x,x\n", `"x" is empty or repeated`},
		{scores, "onset,offset,x\n0,1,0.5\n2,3,0.5\n", "t.tsv:3: the frame starts at 2 s, but the one before it ends at 1 s"},
		{scores, "onset,offset,x\n0,1,NaN\n", `t.tsv:2: x is "NaN"`},
		{scores, "onset,offset,x,y\n0,1,0.5", "t.tsv:2: y is empty"},
	} {
		if err := c.read(save(t, c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %q", c.text, err, c.want)
		}
	}
}

func TestClipRowsKeepTheirLines(t *testing.T) {
	got, err := Read(save(t, "filename\tevent_labels\n\na.wav\tDog, Cat,Dog\nb.wav\t\n"))
	if want := []string{"3 a.wav [Dog] false", "3 a.wav [Cat] false", "4 b.wav [] false"}; err != nil || !slices.Equal(describe(got), want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestReadsDESEDMetadata(t *testing.T) {
	const dir = "../../shared/metric-cases/desed-metadata"
	if _, err := os.Stat(dir); err != nil {
		t.Skipf("the DESED samples are absent: %v", err)
	}
	for _, name := range []string{"validation", "validation_old_overlaps", "public_eval", "crlf_ground_truth", "weak"} {
		path := filepath.Join(dir, name+".tsv")
		text, _ := os.ReadFile(path)
		events, err := ReadEventRows(path)
		rows := len(events)
		if name == "weak" {
			var clips File
			clips, err = Read(path)
			rows = len(slices.CompactFunc(clips.Rows, func(a, b Row) bool { return a.Line == b.Line }))
		}
		if want := bytes.Count(bytes.TrimSpace(text), []byte("\n")); err != nil || rows != want {
			t.Errorf("%s: %d rows, want %d: %v", name, rows, want, err)
		}
	}
}

func writeEvents(separator rune, file string, events ...metrics.Event) string {
	var out strings.Builder
	if err := eventTable("", separator).NewWriter(&out, 0).Write(file, events, true); err != nil {
		panic(err)
	}
	return out.String()
}

func TestWrittenTextIsNoFormula(t *testing.T) {
	e := metrics.Event{Onset: 1, Offset: 1.06375, Label: "=1+1"}
	for want, got := range map[string]string{
		"./-x_1.wav,1.000,1.06375,'=1+1\n":  writeEvents(',', "-x_1.wav", e),
		"-x_1.wav\t1.000\t1.06375\t'=1+1\n": writeEvents('\t', "-x_1.wav", e),
		"./-f(1).wav\t\t\t\n":               writeEvents('\t', "-f(1).wav"),
	} {
		if _, row, _ := strings.Cut(got, "\n"); row != want {
			t.Errorf("got %q, want %q", row, want)
		}
	}
}

func TestEventsSurviveWritingAndReading(t *testing.T) {
	path := save(t, "")
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`['=@+#a"é,;-]([ \t\n'=a",;]{0,4}[a"'])?`)
		onset := rapid.IntRange(0, 1e11).Draw(t, "onset")
		e := metrics.Event{Onset: float64(onset) / 1e6, Offset: float64(onset+63750) / 1e6, Label: text.Draw(t, "label")}
		file, events := text.Draw(t, "file"), rapid.SampledFrom([][]metrics.Event{nil, {e}}).Draw(t, "events")
		if err := os.WriteFile(path, []byte(writeEvents(rapid.SampledFrom([]rune("\t,")).Draw(t, "separator"), file, events...)), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := ReadEvents(path); err != nil || !reflect.DeepEqual(got, metrics.Events{file: events}) {
			t.Fatalf("got %v, %v", got, err)
		}
	})
}

func TestScoresSurviveWritingAndReading(t *testing.T) {
	want := &metrics.Scores{Classes: []string{"=a", "end"}, Edges: []float64{0.5, 0.56375, 2}, Values: [][]float64{{0.25, math.Inf(-1)}, {0.1, -1e-30}}}
	var out strings.Builder
	if err := WriteScores(&out, want); err != nil {
		t.Fatal(err)
	}
	if got, err := ReadScores(save(t, out.String())); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{cleanEvents, "file;duration;labels\r\na;1,5;\"x,y\"\n", "\xff\xfeo\x00", "onset,offset,x\n0,1,-inf\n1,2,3\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		path := save(t, text)
		for _, read := range []func(string) error{errorOf(ReadEvents), errorOf(Read), errorOf(ReadDurations), errorOf(ReadScores)} {
			if err := read(path); err != nil && !strings.HasPrefix(err.Error(), path+":") {
				t.Errorf("the error does not name the file: %v", err)
			}
		}
		rows, _ := ReadEventRows(path)
		for _, row := range rows {
			if row.File == "" || row.Label != "" && row.Validate() != nil {
				t.Errorf("accepted %+v", row)
			}
		}
	})
}
