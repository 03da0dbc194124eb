package picture

import (
	"image"
	"image/color"
	"image/draw"
	"strings"
	"sync"

	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/goregular"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"
)

var (
	paper = color.RGBA{255, 255, 255, 255}
	faint = color.RGBA{243, 243, 246, 255}
	grid  = color.RGBA{214, 214, 220, 255}
	ink   = color.RGBA{30, 30, 36, 255}
)

const textSize = 14 // pixels

// typeface has Latin, Greek and Cyrillic letters. It is compiled in, so reading it cannot fail.
var typeface = sync.OnceValue(func() *opentype.Font {
	parsed, _ := opentype.Parse(goregular.TTF)
	return parsed
})

func canWrite(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool {
		glyph, _ := typeface().GlyphIndex(nil, r)
		return glyph == 0
	})
}

type canvas struct {
	*image.RGBA
	face font.Face
}

func newCanvas(width, height int) canvas {
	face, _ := opentype.NewFace(typeface(), &opentype.FaceOptions{Size: textSize, DPI: 72, Hinting: font.HintingFull})
	c := canvas{image.NewRGBA(image.Rect(0, 0, width, height)), face}
	c.fill(0, 0, width, height, paper)
	return c
}

func (c canvas) fill(x, y, width, height int, colour color.RGBA) {
	draw.Draw(c.RGBA, image.Rect(x, y, x+width, y+height), image.NewUniform(colour), image.Point{}, draw.Src)
}

// An anchor is the share of a text that lies left of its position.
type anchor float64

const left, centred, right anchor = 0, 0.5, 1

// write puts the middle of the text's height at y.
func (c canvas) write(text string, x, y int, at anchor) {
	x -= int(float64(at) * float64(c.measure(text)))
	pen := font.Drawer{Dst: c.RGBA, Src: image.NewUniform(ink), Face: c.face, Dot: fixed.P(x, y+textSize*3/8)}
	pen.DrawString(text)
}

func (c canvas) measure(text string) int { return font.MeasureString(c.face, text).Ceil() }

// shorten leaves out the middle of a text, since similar names differ at their ends.
func (c canvas) shorten(text string, width int) string {
	letters := []rune(text)
	for kept := min(len(letters)/2, width/4); kept >= 0 && c.measure(text) > width; kept-- {
		text = string(letters[:kept]) + "…" + string(letters[len(letters)-kept:])
	}
	return text
}
