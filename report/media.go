package report

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"html/template"
	"image"
	"image/jpeg"

	"github.com/tphakala/simd/f32"

	"github.com/resct/resct-gpu/audio"
	"github.com/resct/resct-gpu/picture"
)

const imageWidth, imageHeight = 800, 160

func dataURL(kind string, data []byte) template.URL {
	return template.URL("data:" + kind + ";base64," + base64.StdEncoding.EncodeToString(data))
}

func imageURL(i image.Image) template.URL {
	var file bytes.Buffer
	_ = jpeg.Encode(&file, i, &jpeg.Options{Quality: 80}) // a small picture in memory cannot fail
	return dataURL("image/jpeg", file.Bytes())
}

// playbackRate is the nearest sampling rate that browsers can play.
func playbackRate(rate int) int { return min(max(rate, 8000), 48000) }

// embed adds the spectrogram with its axes, and the sound.
func (e *example) embed(samples []float32, rate int, withAudio bool) error {
	const frequenciesApart, mostTimes = 0.17, 6
	spectrogram := picture.NewSpectrogram(rate)
	spectrogram.Add(samples)
	e.Spectrogram, e.Heights = imageURL(spectrogram.Image(imageWidth, imageHeight)), spectrogram.FrequencyTicks(frequenciesApart)
	e.Times, _ = picture.TimeTicks(e.to-e.from, mostTimes) // an example is short enough for seconds
	if !withAudio {
		return nil
	}
	reader, err := audio.OpenBuffer(audio.Mono(samples, rate), playbackRate(rate))
	if err != nil {
		return err
	}
	defer reader.Close()
	if samples, err = reader.ReadAtMost(2 * exampleSamples); err != nil {
		return err
	}
	e.Audio = dataURL("audio/wav", wavFile(samples, playbackRate(rate)))
	return nil
}

// wavFile is 16-bit PCM with its peak at half of full scale, since field recordings may be faint.
func wavFile(samples []float32, rate int) (file []byte) {
	const peak, faintest = 1 << 14, 1e-4
	pcm := make([]int16, len(samples))
	f32.Float32ToInt16Scale(pcm, samples, peak/max(f32.Max(samples), -f32.Min(samples), faintest))
	size := uint32(2 * len(pcm))
	for _, field := range []any{
		[]byte("RIFF"), 36 + size, []byte("WAVEfmt "), uint32(16), []uint16{1, 1}, []uint32{uint32(rate), 2 * uint32(rate)}, []uint16{2, 16},
		[]byte("data"), size, pcm,
	} {
		file, _ = binary.Append(file, binary.LittleEndian, field) // each has a fixed size
	}
	return file
}
