package flac

// A predictor guesses a sample as a weighted sum of those before it.
type predictor struct {
	weights [maxOrder]int64 // the latest sample's first; 0 beyond the order
	order   int
	shift   uint
}

// restore turns the residuals that follow maxOrder samples into samples. The usual orders are written out. The latest
// sample is added last and kept in a register, since each sum has to wait for it.
func (p *predictor) restore(x []int32) {
	w, shift, latest := &p.weights, p.shift%64, int64(x[maxOrder-1])
	switch order := p.order; {
	case order == 0:
	case order <= 4:
		for ; len(x) > maxOrder; x = x[1:] {
			sum := w[3]*int64(x[28]) + w[2]*int64(x[29]) + w[1]*int64(x[30])
			latest = int64(x[32]) + (sum+w[0]*latest)>>shift
			x[32] = int32(latest)
		}
	case order <= 8:
		for ; len(x) > maxOrder; x = x[1:] {
			sum := w[7]*int64(x[24]) + w[6]*int64(x[25]) + w[5]*int64(x[26]) + w[4]*int64(x[27]) +
				w[3]*int64(x[28]) + w[2]*int64(x[29]) + w[1]*int64(x[30])
			latest = int64(x[32]) + (sum+w[0]*latest)>>shift
			x[32] = int32(latest)
		}
	default:
		for ; len(x) > maxOrder; x = x[1:] {
			var sum int64
			for j := 12; j < order; j++ {
				sum += w[j] * int64(x[31-j])
			}
			sum += w[11]*int64(x[20]) + w[10]*int64(x[21]) + w[9]*int64(x[22]) + w[8]*int64(x[23]) +
				w[7]*int64(x[24]) + w[6]*int64(x[25]) + w[5]*int64(x[26]) + w[4]*int64(x[27]) +
				w[3]*int64(x[28]) + w[2]*int64(x[29]) + w[1]*int64(x[30])
			latest = int64(x[32]) + (sum+w[0]*latest)>>shift
			x[32] = int32(latest)
		}
	}
}
