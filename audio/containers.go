package audio

import (
	"bufio"
	"slices"
)

// A container is a kind of file that may hold audio. It is known by its first bytes, since names often lie.
type container struct {
	name       string
	demuxer    string   // ffmpeg's name for it; empty if ffmpeg cannot read it
	signatures []string // "?" stands for any byte
}

var (
	wavContainer  = &container{"WAV", "wav", []string{"RIFF????WAVE", "RF64", "BW64"}}
	flacContainer = &container{"FLAC", "flac", []string{"fLaC"}}
	oggContainer  = &container{"Ogg", "ogg", []string{"OggS"}}
	mp3Container  = &container{name: "MP3", demuxer: "mp3"} // known by its frames
)

// containers has no playlist or other format that refers to further files, so ffmpeg never reads one.
var containers = []*container{
	wavContainer, flacContainer, oggContainer,
	{"big-endian WAV (RIFX)", "", []string{"RIFX????WAVE"}}, // ffmpeg takes its samples for little-endian
	{"Wave64", "w64", []string{"riff\x2e\x91\xcf\x11"}},
	{"AIFF", "aiff", []string{"FORM????AIF"}},
	{"CAF", "caf", []string{"caff\x00\x01"}},
	{"Sun AU", "au", []string{".snd\x00"}},
	{"NIST SPHERE", "nistsphere", []string{"NIST_1A"}},
	{"WavPack", "wv", []string{"wvpk"}},
	{"Monkey's Audio", "ape", []string{"MAC ?\x0f"}},
	{"True Audio", "tta", []string{"TTA1?\x00"}},
	{"DSD", "dsf", []string{"DSD \x1c\x00"}},
	{"AMR", "amr", []string{"#!AMR"}},
	{"AAC", "aac", []string{"\xff\xf1", "\xff\xf9"}},
	{"AC-3", "ac3", []string{"\x0b\x77"}},
	{"MPEG Layer II", "mp3", []string{"\xff\xfc", "\xff\xfd", "\xff\xf4", "\xff\xf5"}},
	{"MP4, M4A, MOV or 3GP", "mov", []string{"????ftyp", "\x00???moov", "\x00???wide", "????mdat"}},
	{"WebM or Matroska", "matroska", []string{"\x1a\x45\xdf\xa3"}},
	{"WMA or WMV", "asf", []string{"\x30\x26\xb2\x75\x8e\x66\xcf\x11"}},
	{"AVI", "avi", []string{"RIFF????AVI "}},
	{"FLV", "flv", []string{"FLV\x01"}},
	{"MPEG video", "mpeg", []string{"\x00\x00\x01\xba"}},
	{"MPEG transport stream", "mpegts", []string{"G\x40\x00", "G\x40\x11", "????G\x40\x00", "????G\x40\x11"}},
	{"Wildlife Acoustics' WAC", "", []string{"WAac"}},
}

// photoSignatures are those of pictures in MP4's container.
var photoSignatures = []string{"????ftyphei", "????ftypmif1", "????ftypavif", "????ftypcrx "}

// containerOf returns nil for bytes that start like none.
func containerOf(in *bufio.Reader) *container {
	i := slices.IndexFunc(containers, func(c *container) bool { return startsWith(in, c.signatures...) })
	if i < 0 || containers[i].demuxer == "mov" && startsWith(in, photoSignatures...) {
		return nil
	}
	return containers[i]
}

func startsWith(in *bufio.Reader, signatures ...string) bool {
	return slices.ContainsFunc(signatures, func(signature string) bool {
		head, err := in.Peek(len(signature))
		for i, b := range head {
			if b != signature[i] && signature[i] != '?' {
				return false
			}
		}
		return err == nil
	})
}
