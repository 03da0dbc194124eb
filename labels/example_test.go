package labels_test

import (
	"fmt"
	"log"
	"os"

	"github.com/resct/resct-gpu/labels"
	"github.com/resct/resct-gpu/metrics"
)

// One call reads any form: here an Audacity label track, and a spreadsheet with a title and decimal commas.
func ExampleRead() {
	for _, path := range []string{"testdata/yard.txt", "testdata/survey.csv"} {
		file, err := labels.Read(path)
		if err != nil {
			log.Fatal(err)
		}
		for _, row := range file.Rows {
			fmt.Printf("%s: %q has %q from %g to %g s\n", labels.Place(path, row.Line), row.File, row.Label, row.Onset, row.Offset)
		}
	}
	// Output:
	// testdata/yard.txt:1: "" has "owl" from 0.5 to 1.25 s
	// testdata/yard.txt:2: "" has "fox" from 3 to 4.5 s
	// testdata/survey.csv:4: "yard.wav" has "owl" from 0.5 to 1.25 s
	// testdata/survey.csv:5: "pond.wav" has "" from 0 to 0 s
}

func ExampleFormat_NewWriter() {
	format, _ := labels.FormatNamed("csv")
	out := format.NewWriter(os.Stdout, 16000)
	if err := out.Write("yard.wav", []metrics.Event{{Onset: 0.5, Offset: 1.25, Label: "owl"}}, true); err != nil {
		log.Fatal(err)
	}
	if err := out.Close(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// filename,onset,offset,event_label
	// yard.wav,0.500,1.250,owl
}
