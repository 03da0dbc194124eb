package dataset_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/resct/resct-gpu/audio"
	"github.com/resct/resct-gpu/dataset"
)

// A recording of two seconds, with an Audacity label track beside it, becomes two clips.
func ExampleLoad() {
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)
	check(audio.WriteWAV(filepath.Join(dir, "yard.wav"), make([]float32, 32000), 16000))
	check(os.WriteFile(filepath.Join(dir, "yard.txt"), []byte("0.5\t1.25\towl\n"), 0o666))

	spec, err := dataset.Discover(dir)
	check(err)
	set, err := dataset.Load(context.Background(), spec, dataset.Options{Rate: 16000, ClipSamples: 16000, CacheDir: filepath.Join(dir, ".cache")})
	check(err)
	defer set.Close()
	for _, clip := range set.Strong {
		for _, e := range clip.Events {
			fmt.Printf("%s at %d: %s from sample %d to %d\n", clip.Name, clip.Start, set.Classes[e.Class], e.Onset, e.Offset)
		}
	}
	// Output:
	// yard.wav at 0: owl from sample 8000 to 16000
	// yard.wav at 16000: owl from sample 0 to 4000
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
