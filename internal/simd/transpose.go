package simd

// Transpose writes the rows of x, whose size is given, as the columns of out.
func (k *Kernels) Transpose(size Size, out, x Matrix) {
	var blocks Size
	if k.transposeBlocks != nil && size.Rows >= 8 {
		blocks = Size{size.Rows &^ 7, size.Columns &^ 7}
		k.transposeBlocks(blocks, out, x)
		if blocks.Columns < size.Columns {
			transpose(Size{blocks.Rows, size.Columns - blocks.Columns}, out.From(blocks.Columns), x.At(0, blocks.Columns))
		}
	}
	if blocks.Rows < size.Rows {
		transpose(Size{size.Rows - blocks.Rows, size.Columns}, out.At(0, blocks.Rows), x.From(blocks.Rows))
	}
}

func transpose(size Size, out, x Matrix) {
	i := 0
	for ; i+4 <= size.Rows; i += 4 {
		a := x.row(i, size.Columns)
		b, c, d := x.row(i+1, len(a)), x.row(i+2, len(a)), x.row(i+3, len(a))
		for j := range a {
			four := (*[4]float32)(out.Data[j*out.Stride()+i:])
			four[0], four[1], four[2], four[3] = a[j], b[j], c[j], d[j]
		}
	}
	for ; i < size.Rows; i++ {
		for j, value := range x.row(i, size.Columns) {
			out.Data[j*out.Stride()+i] = value
		}
	}
}
