package sweep

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/resct/resct-gpu/train"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantText(t *testing.T, text any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(text), part) {
			t.Errorf("%q is not in:\n%v", part, text)
		}
	}
}

func paper(t testing.TB) Options {
	t.Helper()
	base, err := train.Preset("paper")
	check(t, err)
	return Options{Base: base, Out: t.TempDir()}
}

func planText(text string, options Options) (*Sweep, error) {
	g, err := parseGrid("grid.toml", text, options.Fixed)
	if err != nil {
		return nil, err
	}
	return g.plan(options)
}

func rowNames(s *Sweep) (names []string) {
	for _, r := range s.rows {
		names = append(names, r.name)
	}
	return names
}

const example = `seeds = [4, 2]
[settings]
dropout = 0.1
steps = 9
[axes]
loss = ["bce", "cre"]
batch = [[1, 1, 2], [6, 2, 8]]
[rows.Base]
[rows."no mixup"]
mixup.probability = 0
dropout = 0.2
`

func TestRowsTimesAxes(t *testing.T) {
	options := paper(t)
	options.Base.Steps, options.Fixed = 7, []string{"steps"}
	s, err := planText(example, options)
	check(t, err)
	var got []string
	for _, run := range s.Runs() {
		c := run.Config
		got = append(got, fmt.Sprintln(run.Name, c.Seed, c.Loss, c.Batch, c.Mixup.Probability, c.Dropout, c.Steps))
	}
	for i, want := range map[int]string{
		0:  "base_bce_batch-1-1-2/seed-4 4 bce [1 1 2] 0.5 0.1 7\n",
		3:  "base_bce_batch-6-2-8/seed-2 2 bce [6 2 8] 0.5 0.1 7\n",
		13: "no-mixup_cre_batch-1-1-2/seed-2 2 cre [1 1 2] 0 0.2 7\n",
	} {
		if len(got) != 16 || got[i] != want {
			t.Errorf("run %d should be %s in:\n%s", i, want, got)
		}
	}
}

func TestAGridFileIsReadAsSavedAndItsPathsAreItsOwn(t *testing.T) {
	path := filepath.Join(t.TempDir(), "mine.toml")
	check(t, os.WriteFile(path, []byte("\ufeffSeeds = '1-2'\r\n[Axes]\r\n\"Data.Folder\" = ['a', '../a']\r\n"), 0o666))
	s, err := New(path, paper(t))
	check(t, err)
	runs := s.Runs()
	if len(runs) != 4 || runs[0].Config.Data.Folder != filepath.Join(filepath.Dir(path), "a") || runs[2].Dir == runs[0].Dir || s.Name() != "mine" {
		t.Errorf("%s has the runs %v", s.Name(), runs)
	}
}

func TestBadGrids(t *testing.T) {
	numbers := func(n int) string {
		list := "["
		for i := range n {
			list += fmt.Sprint(i+1, ",")
		}
		return list + "]"
	}
	options := paper(t)
	options.Base.Steps, options.Fixed = 5, []string{"method", "steps"}
	for text, want := range map[string]string{
		"":                                   "grid.toml: there is nothing to run",
		"loss = ['bce']":                     "grid.toml:1: loss does not belong here",
		"[row.a]":                            "[row.a] does not belong here",
		"[[rows]]\nloss = 'bce'":             "grid.toml:1: rows does not belong here",
		"[axes]\nloss = ['bce'":              "grid.toml:2: ",
		"[axes]\n\nlos = ['bce']":            `grid.toml:3: there is no setting "los": did you mean "loss"?`,
		"[axes]\nloss = 'bce'":               "grid.toml:2: the axis loss needs a list",
		"[axes]\nloss = []":                  "grid.toml:2: the axis loss needs a list",
		"[axes]\ndropout = [0, nan]":         "grid.toml:2: dropout must be a number",
		"[axes]\ndropout = [0, 0.0]":         "grid.toml:2: the axis dropout has 0 twice",
		"[axes]\nseed = [1, 2]":              "grid.toml:2: a grid's seeds go at its top",
		"[axes]\nmethod = ['uda']":           "grid.toml:2: the grid varies method, so the command line cannot",
		"[rows.a]\n[rows.b]\nMETHOD = 'uda'": "grid.toml:3: the grid varies method",
		"[axes]\nepochs = [1, 2]":            "row epochs-1: its epochs would be ignored, because steps is 5",
		"[axes]\nloss = ['bce']\n[rows.a]\nloss = 'cre'":                       "grid.toml:4: loss is an axis",
		"[rows.a]\nloss = 'cre'\nLoss = 'bce'":                                 "grid.toml:3: loss is set twice",
		"[rows.'a b']\n[rows.A-B]":                                             `the rows "a b" and "A-B" would share the folder a-b`,
		"[rows.a]\n[rows.b]\nfeatures.rate = 1":                                "grid.toml: row b: ",
		"[rows.a]\nmodel = 'crnn'\npretrained = 'mn04_as'":                     "row a: pretrained decides the network",
		"seeds = [1, 1]":                                                       "grid.toml:1: seeds must differ",
		"seeds = []":                                                           "grid.toml:1: seeds must list whole numbers",
		"seeds = '0-9223372036854775807'":                                      "grid.toml:1: seeds must be 1 to 100",
		strings.Repeat("#", 1<<17):                                             "too large",
		"[rows.a]\n[rows.b]\n[axes]\nlog_every=" + numbers(501):                "this makes 1002 rows",
		"[axes]\nlog_every=" + numbers(40) + "\nvalidate_every=" + numbers(30): "grid.toml:3: this makes 1200 rows",
	} {
		_, err := planText(text, options)
		wantText(t, err, want)
	}
}

func TestParseSeeds(t *testing.T) {
	for text, want := range map[string]string{"3": "[3] <nil>", "010, 1-3": "[10 1 2 3] <nil>", "3-1": "must list", "-1": "must list", "1,": "must list", "1-3,2": "2 comes twice"} {
		wantText(t, fmt.Sprint(ParseSeeds(text)), want)
	}
}

func TestBuiltins(t *testing.T) {
	for _, name := range Builtins() {
		s, err := New(name, paper(t))
		check(t, err)
		if len(s.Runs()) != 3*len(s.rows) {
			t.Errorf("%s repeats a row", name)
		}
		isPublished := name != "losses" && name != "recipe"
		if papers := published[name]; isPublished && !slices.Equal(slices.Sorted(maps.Keys(papers)), slices.Sorted(slices.Values(rowNames(s)))) {
			t.Errorf("the rows %v of %s are not those of its paper", rowNames(s), name)
		}
		base, err := settingLines(paper(t).Base)
		check(t, err)
		for _, r := range s.rows {
			// The row that scored as ResCT did must be the paper's preset.
			if isResCT := published[name][r.name][0] == publishedResCT[0]; isPublished && isResCT != slices.Equal(r.settings, base) {
				t.Errorf("%s: row %s has %v", name, r.name, r.settings)
			}
		}
	}
}

func TestTheRecipeLeadsFromOnePresetToTheOther(t *testing.T) {
	best, err := train.Preset(train.DefaultPreset)
	check(t, err)
	options := paper(t)
	presets := []train.Config{options.Base, best}
	for _, options.Base = range presets {
		s, err := New("recipe", options)
		check(t, err)
		if ends := []train.Config{s.rows[0].config, s.rows[len(s.rows)-1].config}; !reflect.DeepEqual(ends, presets) {
			t.Errorf("the first and last rows are %+v", ends)
		}
	}
}

var safeSlug = regexp.MustCompile(`^[a-z0-9_][a-z0-9._-]{0,130}$`)

func TestSlugsAreSafeAndKeepNamesApart(t *testing.T) {
	names := rapid.StringOf(rapid.RuneFrom([]rune("a./\\+-_é鳥\n\x00$")))
	rapid.Check(t, func(t *rapid.T) {
		a, b := names.Draw(t, "a"), names.Draw(t, "b")
		if !safeSlug.MatchString(slug(a)) || a != b && slug(a) == slug(b) {
			t.Fatalf("got %q and %q", slug(a), slug(b))
		}
	})
}

func FuzzGrid(f *testing.F) {
	f.Add(example)
	f.Add("[axes]\nnetwork.stages = [[{channels = 8}], []]\n[rows.'../=|']\n[[rows.b.network.stages]]\nchannels = 8")
	for _, name := range Builtins() {
		text, _ := Builtin(name)
		f.Add(text)
	}
	options := paper(f)
	f.Fuzz(func(t *testing.T, text string) {
		if lower := strings.ToLower(text); strings.Contains(lower, "init") || strings.Contains(lower, "pretrained") || strings.Contains(text, `\`) {
			t.Skip("it may name a file to open")
		}
		s, err := planText(text, options)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "grid.toml") {
				t.Errorf("%q names no file", err)
			}
			return
		}
		seen := map[string]bool{}
		for _, run := range s.Runs() {
			if !safeSlug.MatchString(filepath.Dir(run.Name)) || seen[run.Dir] {
				t.Errorf("the folder %s is unsafe or shared", run.Dir)
			}
			seen[run.Dir] = true
		}
	})
}
