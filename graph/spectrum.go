package graph

import "math/bits"

// MelRow says how one row of a [Mel] is made. A tensor of rows is Float32 [row, MelRowSize].
type MelRow struct {
	Clip    float32 // the row of the audio
	Gain    float32 // multiplies the samples as they are stored
	Rate    float32 // in Hz: the bands cover 0 to Rate/2, as if the audio had been resampled
	Window  float32 // in samples; even, from MinWindow to MaxWindow
	Octaves float32 // raises the pitch: the frequency of every bin is multiplied by 2^Octaves
}

// The limits and layout of a [MelRow].
const (
	MelRowSize = 5
	MinWindow  = 64
	MaxWindow  = 4096
	MaxBands   = 512
)

// FFTSize is the power of two in which the window is centred.
func (r MelRow) FFTSize() int { return 1 << bits.Len(uint(r.Window)-1) }

// Mel computes mel magnitudes. Frame t is centred on sample t·Hop of the audio, which is reflected at its ends. Its
// symmetric Hamming window of L samples starts at t·Hop − L/2. The magnitudes of its FFT of size N are weighted by
// unnormalised triangles, evenly spaced on the HTK mel scale, and multiplied by Gain·Rate/SampleRate·L/N.
//
// Power asks for the spectrum that networks for AudioSet take. The audio first becomes x[n+1] − Emphasis·x[n], which is
// a sample shorter. The window is a symmetric Hann window, the magnitudes are squared, the triangles are straight on the
// mel scale instead of in Hz, and the only factor is Gain².
type Mel struct {
	SampleRate, Hop int
	Power           bool
	Audio           *Tensor // Int16 or Float32 [clip, sample]
	Rows            *Tensor
	Out             *Tensor // Float32 [row, frame, band]
}

// Emphasis is the coefficient of the filter that tilts a power spectrum towards high frequencies.
const Emphasis = 0.97

// WindowMean is the a of the window a − (1 − a)·cos.
func (op *Mel) WindowMean() float64 {
	if op.Power {
		return 0.5
	}
	return 0.54
}

// MelFrames is the number of frames that a [Mel] makes of so many samples.
func MelFrames(samples, hop int, power bool) int {
	if power {
		samples--
	}
	return samples/hop + 1
}

// Tensors implements [Op].
func (op *Mel) Tensors() (reads, writes []*Tensor) {
	return []*Tensor{op.Audio, op.Rows}, []*Tensor{op.Out}
}

// Mel records a [Mel] of the audio t.
func (t *Tensor) Mel(rows *Tensor, sampleRate, hop, bands int, power bool) *Tensor {
	require(len(t.Shape) == 2 && t.Shape[1] > MaxWindow/2, "audio of shape %v is too short to reflect", t.Shape)
	require(t.Type == Int16 || t.Type == Float32, "audio is Int16 or Float32")
	require(rows.Type == Float32 && rows.Shape.Last() == MelRowSize && bands <= MaxBands, "invalid rows or bands")
	out := t.graph.temporary(Float32, rows.Shape[0], MelFrames(t.Shape[1], hop, power), bands)
	t.graph.record(&Mel{SampleRate: sampleRate, Hop: hop, Power: power, Audio: t, Rows: rows, Out: out})
	return out
}

// The range of a [Decibels], and the term that keeps a constant row from dividing by zero.
const (
	MinDecibels    = -50
	MaxDecibels    = 80
	DecibelEpsilon = 1e-8
)

// Decibels turns Float32 magnitudes into features. If Partners is set, row i first becomes
// Share·In[i] + (1 − Share)·In[Partners[i]]. Its level is 20·log10 of that, clamped to the range above, and the result
// is 2·(level − low)/(high − low + DecibelEpsilon) − 1, with the row's own extremes.
type Decibels struct {
	In       *Tensor
	Partners *Tensor // Int32 [row]
	Share    *Tensor // Float32 [1]
	Out      *Tensor
}

// Tensors implements [Op].
func (op *Decibels) Tensors() (reads, writes []*Tensor) {
	return []*Tensor{op.In, op.Partners, op.Share}, []*Tensor{op.Out}
}

// Decibels records a [Decibels] of the magnitudes t. Without mixup, partners and share are nil.
func (t *Tensor) Decibels(partners, share *Tensor) *Tensor {
	require(t.Type == Float32 && (partners == nil) == (share == nil), "invalid magnitudes or mixup")
	require(partners == nil || partners.Type == Int32 && partners.Size() == t.Shape[0], "each row needs one partner")
	op := &Decibels{In: t, Partners: partners, Share: share, Out: t.like()}
	t.graph.record(op)
	return op.Out
}
