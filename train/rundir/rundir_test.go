package rundir

import (
	"bytes"
	"encoding/json"
	"os"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"testing"

	"github.com/resct/resct-gpu/dataset"
)

func TestSummaryThinsALongRunToItsEnd(t *testing.T) {
	const steps, validateEvery = 20_001, 1000
	var lines bytes.Buffer
	for step := 1; step <= steps; step++ {
		r := Record{Step: step}
		if step%validateEvery == 0 {
			r.Validation = &Scores{}
		}
		if err := json.NewEncoder(&lines).Encode(r); err != nil {
			t.Fatal(err)
		}
	}
	records := selectRecords(append(lines.Bytes(), `{"step":20002,"validation":{"psd`...))
	if len(records) < 200 || len(records) > 500 || records[len(records)-1].Step != steps {
		t.Errorf("%d records end with %+v", len(records), records[len(records)-1])
	}
	if validated := slices.DeleteFunc(records, func(r Record) bool { return r.Validation == nil }); len(validated) != steps/validateEvery {
		t.Errorf("%d validations are left", len(validated))
	}
}

func TestEachBuildIsNotedOnce(t *testing.T) {
	d, err := Lock(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	for step, device := range []string{"a CPU", "a CPU", "a card", "a card"} {
		if err := d.NoteBuild(device, step); err != nil {
			t.Fatal(err)
		}
	}
	text, _ := os.ReadFile(d.file(VersionsFile))
	want := `^{"after_step":0,"version":.*"a CPU"}\n{"after_step":2,"version":.*` + regexp.QuoteMeta(runtime.Version()) + `.*"a card"}\n$`
	if !regexp.MustCompile(want).Match(text) {
		t.Errorf("got %s", text)
	}
}

func TestMigrationFillsInWhatAFormatLacks(t *testing.T) {
	old := Checkpoint{Settings: map[string]string{"steps": "40"}, Data: DataIdentity{Summary: "2 classes, with 0 recordings for validation"}}
	if old.migrate("1"); old.Steps != 40 || old.Data.Validates || old.Settings["linear_pooling"] != "false" {
		t.Errorf("got %+v", old)
	}
	for recordings := range 12 {
		want := Identify(&dataset.Set{Validation: dataset.Validation{Recordings: make([]dataset.Recording, recordings)}})
		read := Checkpoint{Data: DataIdentity{Summary: want.Summary}}
		if read.migrate(strconv.Itoa(checkpointFormat.Version)); !reflect.DeepEqual(read.Data, want) {
			t.Errorf("%+v is read as %+v", want, read.Data)
		}
	}
}
