package flac

// predict adds to each residual the weighted sum of the samples before it. The usual orders are written out, with weights
// of 0 to fill them up. The latest sample is added last and kept in a register, since each sum has to wait for it.
func predict(padded []int32, w *[maxOrder]int64, order int, shift uint) {
	shift %= 64
	latest := int64(padded[maxOrder+order-1])
	switch x := padded[order:]; {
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
