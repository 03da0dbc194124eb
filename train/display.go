package train

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// How often progress is shown. Each time, the host waits for the device.
const barInterval, lineInterval = 500 * time.Millisecond, 10 * time.Second

// A display shows progress: as a bar on a terminal, and as plain lines anywhere else.
type display struct {
	out      io.Writer
	terminal bool
	interval time.Duration
	shown    time.Time
	bar      *progressbar.ProgressBar
}

func newDisplay(out io.Writer) *display {
	d := &display{out: out, interval: lineInterval, shown: time.Now()}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		d.terminal, d.interval = true, barInterval
	}
	return d
}

func (d *display) due() bool { return time.Since(d.shown) >= d.interval }

func (d *display) progress(done, total int, status string) {
	d.shown = time.Now()
	status = fmt.Sprintf("%d/%d %s", done, total, status)
	if !d.terminal {
		fmt.Fprintln(d.out, status)
		return
	}
	if d.bar == nil || d.bar.GetMax() != total {
		d.clear()
		d.bar = progressbar.NewOptions(total, progressbar.OptionSetWriter(d.out), progressbar.OptionSetWidth(10),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false), progressbar.OptionShowDescriptionAtLineEnd())
	}
	d.bar.Describe(status)
	_ = d.bar.Set(done) // a terminal that is gone must not end the run
}

func (d *display) clear() {
	if d.bar != nil {
		fmt.Fprint(d.out, "\r\033[K")
		d.bar = nil
	}
}

func (d *display) printf(format string, args ...any) {
	d.clear()
	fmt.Fprintf(d.out, format+"\n", args...)
}

func (d *display) warn(warning string) { d.printf("Warning: %s", warning) }

func (d *display) decoded(part string, done, total int) {
	if d.due() {
		d.progress(done, total, part+" recordings decoded")
	}
}

// formatLosses joins the terms as the loss does, and briefly, to fit beside the bar.
func formatLosses(values []float32) string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = fmt.Sprintf("%.3f", value)
	}
	return strings.Join(texts, " ")
}

func (s Scores) String() string {
	return fmt.Sprintf("PSDS1 %.3f  PSDS2 %.3f  event F1 %.3f", s.PSDS1, s.PSDS2, s.EventF1)
}
