package labels

import (
	"math"
	"math/bits"
)

// powersOfFive are all that fit in 63 bits.
var powersOfFive = func() (powers [28]uint64) {
	powers[0] = 1
	for i := range powers[1:] {
		powers[i+1] = 5 * powers[i]
	}
	return powers
}()

// shortDecimal reads the forms that probabilities take, such as 0.25 and 1.5e-07, to the same bits as
// strconv.ParseFloat, which would take a third of the time of an evaluation. It declines all others.
func shortDecimal(text string) (value float64, ok bool) {
	if len(text) < 3 || text[1] != '.' || text[0]-'0' > 9 {
		return 0, false
	}
	digits, rest := uint64(text[0]-'0'), text[2:]
	for ; len(rest) >= 4 && digits < 1e15; rest = rest[4:] {
		four := (uint32(rest[0]) | uint32(rest[1])<<8 | uint32(rest[2])<<16 | uint32(rest[3])<<24) ^ 0x30303030
		if (four|(four+0x06060606))&0xf0f0f0f0 != 0 {
			break
		}
		pairs := (four*10 + four>>8) & 0x00ff00ff
		digits = digits*1e4 + uint64(pairs&0xff*100+pairs>>16)
	}
	for ; rest != "" && rest[0]-'0' <= 9 && digits < 1e18; rest = rest[1:] {
		digits = digits*10 + uint64(rest[0]-'0')
	}
	places := len(text) - len(rest) - 2
	if len(rest) == 4 && rest[:3] == "e-0" && rest[3]-'0' <= 9 {
		places, rest = places+int(rest[3]-'0'), ""
	}
	if rest != "" || places >= len(powersOfFive) {
		return 0, false
	}
	return overPowerOfTen(digits, places), true
}

// overPowerOfTen rounds once: the quotient has at least 62 bits, of which the lowest records any remainder.
func overPowerOfTen(digits uint64, places int) float64 {
	up, down := bits.LeadingZeros64(digits), bits.LeadingZeros64(powersOfFive[places])
	scaled := digits << up
	quotient, remainder := bits.Div64(scaled>>2, scaled<<62, powersOfFive[places]<<down)
	const bias, fractionBits = 1023, 52
	return float64(int64(quotient|min(remainder, 1))) * math.Float64frombits(uint64(bias+down-up-62-places)<<fractionBits)
}
