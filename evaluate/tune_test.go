package evaluate

import (
	"bytes"
	"os"
	"testing"

	"github.com/resct/resct-gpu/model"
)

func TestTuningLeavesAReplacedModelAlone(t *testing.T) {
	spec, _ := model.Named("efficrnn-tiny")
	spec.Classes = []string{"owl"}
	s := newSystem(t.TempDir())
	for seed := range uint64(2) {
		m, err := model.New(spec, seed)
		if err != nil || m.Save(s.path) != nil {
			t.Fatal("cannot save a model:", err)
		}
		if s.model == nil {
			s.model = m
		}
	}
	before, _ := os.ReadFile(model.Path(s.path))
	_, err := s.SaveInModel()
	if after, _ := os.ReadFile(model.Path(s.path)); err == nil || !bytes.Equal(before, after) {
		t.Errorf("the newer model was overwritten, with the error %v", err)
	}
}
