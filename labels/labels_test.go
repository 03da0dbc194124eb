package labels

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

const (
	ravenHeader    = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tAvg Power Density (dB FS/Hz)\t"
	ravenRow       = "1\tSpectrogram 1\t1\t0.5\t1.25\t100.0\t-70.1\t"
	sequenceHeader = "Selection\tBegin Time (s)\tEnd Time (s)\tBegin File\tFile Offset (s)\tAnnotation\n"
)

func describe(f File) (rows []string) {
	for _, r := range f.Rows {
		if r.IsClipLabel {
			rows = append(rows, fmt.Sprintf("%d %s [%s] %v", r.Line, r.File, r.Label, f.IsList))
		} else {
			rows = append(rows, fmt.Sprintf("%d %s %g %g %s%s", r.Line, r.File, r.Onset, r.Offset, r.Label, map[bool]string{true: "?"}[r.IsUnnamed]))
		}
	}
	return rows
}

func TestReadsEveryFormOfLabels(t *testing.T) {
	for text, want := range map[string][]string{
		"":   nil,
		"\n": nil,
		"0.500000\t1.250000\tdog, far\r\n\\\t-1.000000\t6334.5\r\n2.0\t2.0\t\"chip\" call\r\n3\t4\t\r\n5\t6\r\n": {
			"1  0.5 1.25 dog, far", `3  2 2 "chip" call`, "4  3 4 event?", "5  5 6 event?",
		},
		"\n0,500000\t1,250000\t\"dog, far\"\n":           {"2  0.5 1.25 dog, far"},
		"Yard;;\n\n1;2;dog\n":                            {"3  1 2 dog"},
		"0,5;1,25;dog\n":                                 {"1  0.5 1.25 dog"},
		"Start,Stop,Species\n1:02.5,1:00:00,owl\n":       {"2  62.5 3600 owl"},
		"Recording;Start (s);End (s);Class\na;1;2;owl\n": {"2 a 1 2 owl"},
		"filename,labels\na,\"x,y\"\n":                   {"2 a [x] false", "2 a [y] false"},
		"filename\na.wav\n":                              {"2 a.wav [] true"},

		ravenHeader + "Species\t\n": nil,
		ravenHeader + "Bird\n1\tWaveform 1\t1\t0.5\t1.25\t100.0\t\towl\n" + ravenRow + "owl\n":      {"2  0.5 1.25 owl"},
		ravenHeader + "Annotation\tNotes\tQuality\tWho\n" + ravenRow + "\t5\" away\t3\towl\n":       {"2  0.5 1.25 owl"},
		ravenHeader + "Site\tCall Type\tSpecies\n" + ravenRow + "north\thoot\towl\n":                {"2  0.5 1.25 owl"},
		ravenHeader + "Begin Clock Time\tPeak Time Relative\tSyllable\n" + ravenRow + "7:01\t1\t12": {"2  0.5 1.25 12"},
		ravenHeader + "Notes\n" + ravenRow + "faint\n":                                              {"2  0.5 1.25 event?"},
		sequenceHeader + "1\t58.123456\t61.5\ta.wav\t58.1235\towl\n2\t70\t71\tb.wav\t10\tfox\n3\t200\t201\td.wav\t20\tfox\n": {
			"2 a.wav 58.123456 61.5 owl", "3 b.wav 10 11 fox", "4 d.wav 20 21 fox", "2 b.wav 0 1.5 owl",
		},
		sequenceHeader + "1\t1\t2\ta.wav\t1\towl\n1\t1\t2\tb.wav\t1\towl\n": {"2 a.wav 1 2 owl", "3 b.wav 1 2 owl"},
	} {
		if got, err := Read(save(t, text)); err != nil || !slices.Equal(describe(got), want) {
			t.Errorf("%q: got %q, %v; want %q", text, describe(got), err, want)
		}
	}
}

func TestDoubtfulLabelsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"site,weather\nnorth,dry\n":                                            "t.tsv: this is not an Audacity",
		"Recorded at dawn.\n":                                                  "t.tsv: this is not an Audacity",
		"1\t2\towl\n4\t3\towl\n":                                               "t.tsv:2: offset 3 is before onset 4",
		"filename,start (frames),end (frames),label\na,1,2,owl\n":              "t.tsv:1: the header has no column onset",
		"file,owl,fox\na,1,0\nb,one,1\nc,0,1":                                  `t.tsv:3: owl is "one"`,
		"start,end,label\n1:75,2:00,owl\n":                                     `t.tsv:2: start is "1:75"`,
		"filename,duration\na,-1\n":                                            "t.tsv:2: duration -1",
		ravenHeader + "Who\tSex\n" + ravenRow + "owl\tf\n":                     `t.tsv:1: any of the columns ["Who" "Sex"]`,
		"Begin Time (s)\tEnd Time (s)\tBegin File\n1\t2\ta.wav\n70\t71\tb.wav": "t.tsv:3: the table covers several recordings",
	} {
		if _, err := Read(save(t, text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestGoodRowsOutliveFaultyOnes(t *testing.T) {
	l, err := Read(save(t, "1\t2\towl\nx\t3\towl\n-1\t3\towl\n5\t6\tfox\n"))
	faults, _ := errors.AsType[Faults](err)
	if len(l.Rows) != 2 || len(faults) != 2 || faults[0].Line != 2 || faults[1].Line != 3 {
		t.Errorf("got %q and %v", describe(l), err)
	}
}

func FuzzReadLabels(f *testing.F) {
	for _, seed := range []string{
		cleanEvents, "1\t2\t\"a\n\\\t1\t2\n", "start;end;label\n1:02,5;1:00:00;x\n", ravenHeader + "Who\n" + ravenRow + "owl\n",
		sequenceHeader + "1\t58\t61.5\ta\t58\towl\n2\t70\t71\tb\t10\t\n", shortTextGrid, "00000000\t00000\t.wav    ", "a.wav 1 2 x y 0.5\n", "0.5,0,1.0,owl\n",
		"file,owl,fox\na,1,\n", "f;x;y;z\na;0,5;1,5;['o']\na;2;3;?\n", "audio,label\na,\"[{\"\"start\"\":1,\"\"end\"\":2}]\"", "start,dur,class,prob,valid\n0,1,a,0.5,1\n",
		"Begin Time (s)\tEnd Time (s)\tBegin File\tBeg File Samp (samples)\n1\t2\ta\t5\n",
	} {
		f.Add(seed)
	}
	path := save(f, "")
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		l, err := withRecordings(t, [][]string{nil, nil, {"onset=1", "duration=3"}, {"class=2", "offset=none"}, {"onset=none", "file=1"}, {"offset=2", "value=x"}}[len(text)%6]...).Read(path)
		if faults, ok := errors.AsType[Faults](err); err != nil && (!ok || faults[0].Path != path) {
			t.Errorf("the error does not name the file: %v", err)
		}
		for _, row := range l.Rows {
			if row.Line < 1 || row.Label == "" && row.File == "" && row.Value != Unknown || row.Label != "" && !row.IsClipLabel && row.Validate() != nil {
				t.Errorf("accepted %+v", row)
			}
		}
	})
}
