package audio_test

import (
	"fmt"
	"log"

	"github.com/resct/resct-gpu/audio"
)

// Half a second at 44.1 kHz is read at 16 kHz. Open does the same for a file.
func ExampleOpenBuffer() {
	reader, err := audio.OpenBuffer(audio.Mono(make([]float32, 22050), 44100), 16000)
	if err != nil {
		log.Fatal(err)
	}
	defer reader.Close()
	samples, err := reader.ReadAtMost(60 * 16000)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(samples), "samples,", reader.Duration(), "s")
	// Output: 8000 samples, 0.5 s
}
