package train

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func TestFileOverridesPreset(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "run.toml")
	check(t, os.WriteFile(path, []byte("\ufeffSteps = 2e3\r\nbatch = [6, 2, 8]\r\nteacher.weight = 1\r\n"+
		"[optimiser]\r\nlearning_rate = 3e-4\r\n[data]\r\nfolder = 'birds'\r\nweak = { audio = '/audio', table = 'tags.csv' }\r\n"), 0o666))
	got := must(Preset("paper"))(t)
	want := got
	check(t, got.ReadFile(path))

	want.Steps, want.Batch, want.TeacherWeight, want.LearningRate = 2000, []int{6, 2, 8}, 1, 3e-4
	want.Data = Data{HoldOut: 0.1, Folder: filepath.Join(dir, "birds"), Parts: Parts{Weak: Part{Audio: "/audio", Table: filepath.Join(dir, "tags.csv")}}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	var again Config
	check(t, again.Decode("elsewhere/config.toml", must(got.TOML())(t)))
	if !reflect.DeepEqual(again, want) {
		t.Errorf("its own TOML gives %+v, want %+v", again, want)
	}
}

var badFiles = map[string]string{
	"seed = 1\n\n[optimiser]\nlerning_rate = 0.1":     `run.toml:4: there is no setting "optimiser.lerning_rate": did you mean "optimiser.learning_rate"?`,
	"[optimizer]\nwarm_up = 0.1":                      `run.toml:2: there is no setting "optimizer.warm_up": did you mean "optimiser.warm_up"?`,
	"learning_rate = 0.1":                             `did you mean "optimiser.learning_rate"?`,
	"[teacher]\nseed = 3":                             `run.toml:2: there is no setting "teacher.seed": did you mean "seed"?`,
	"data = 'birds'":                                  `did you mean "data.folder"?`,
	"colour_scheme = 1":                               "`resct-gpu config` lists them",
	"\ndropout = nan":                                 "run.toml:2: dropout must be a number from 0 to 0.99, not NaN",
	"steps = -1":                                      "run.toml:1: steps must be a whole number from 0",
	"steps = 1.5":                                     `not "1.5"`,
	"seed = 1\nSeed = 2":                              "run.toml:2: seed is set twice",
	"loss = 'mse'":                                    `loss must be one of afl, bce, cre, not "mse"`,
	"strong_view.noise = 'loud'":                      `must be true or false`,
	"init = 'nowhere'":                                "run.toml:1: init needs a trained model",
	"[[network.stages]]\nchannels = 8\nwidth = 3":     `run.toml:1: network.stages has no column "width"`,
	"network.stages = [{channels = 8}, {blocks = 2}]": "number 2 is not one",
	"network.stages = 3":                              "must list stages such as",
	"batch = [1, 2]":                                  "STRONG,WEAK,UNLABELED",
	"batch = [0, 0, 8]":                               "some labelled clips",
	"data.folder = 7":                                 "must be a path in quotes",
	"seed = 1\nmodel = efficrnn":                      "run.toml:2: ",
	"[[stage]]\nchannels = 8":                         `no setting "stage"`,
	"a = " + strings.Repeat("[", 5000):                "too large",
}

func TestBadFilesGetOneLocatedMessage(t *testing.T) {
	for text, want := range badFiles {
		c := must(Preset("paper"))(t)
		wantError(t, c.Decode("run.toml", text), want)
	}
}

func TestEverySettingIsExplained(t *testing.T) {
	c := best()
	for _, s := range c.settings() {
		if !strings.Contains(commentedSettings, "\n"+s.key+" = ") && !strings.Contains(commentedSettings, "\n# "+s.key+" = ") {
			t.Errorf("settings.toml lacks %s", s.key)
		}
	}
	if must(c.Commented())(t) != commentedSettings {
		t.Error("settings.toml does not have the preset's values")
	}
}

func FuzzConfigFile(f *testing.F) {
	for text := range badFiles {
		f.Add(text)
	}
	f.Add("batch = [6, 2, 8]\n[data.strong]\naudio = 'a'")
	f.Fuzz(func(t *testing.T, text string) {
		c := must(Preset("paper"))(t)
		if c.Decode("run.toml", text) == nil {
			for _, s := range c.settings() {
				check(t, s.check())
			}
		}
	})
}
