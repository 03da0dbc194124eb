package detect

import (
	"context"
	"fmt"

	"github.com/resct/resct-gpu/audio"
	"github.com/resct/resct-gpu/internal/parallel"
)

// EachChannel, as [Options.Channel], takes every channel for a recording of its own, named as in x.wav#2.
const EachChannel = -1

// byChannel returns the recordings with the chosen channel, or once for each that they have.
func byChannel(ctx context.Context, recordings []Recording, channel int) (chosen []Recording, err error) {
	counts := make([]int, len(recordings))
	if channel == EachChannel {
		err = parallel.For(ctx, len(recordings), nil, func(i int) error {
			if reader, err := audio.Open(recordings[i].Path, 0); err == nil { // the job reports the others
				counts[i] = reader.Channels()
				reader.Close()
			}
			return nil
		})
	}
	for i, r := range recordings {
		if counts[i] == 0 {
			chosen = append(chosen, Recording{Path: r.Path, Name: r.Name, Channel: max(channel, 0)})
		}
		for c := 1; c <= counts[i]; c++ {
			chosen = append(chosen, Recording{Path: r.Path, Name: r.Name + channelSuffix(c), Channel: c})
		}
	}
	return chosen, err
}

func channelSuffix(channel int) string { return fmt.Sprint("#", channel) }
