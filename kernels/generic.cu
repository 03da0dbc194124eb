// The small operations from which losses and attention are composed. They take float32 or bfloat16.
#include "norm.cuh"
#include "random.cuh"

struct Array {
  void* data;
  int isHalf;

  DEVICE float load(int i) const {
    return isHalf ? unpackPair(__ldg(static_cast<const bf16*>(data) + i)).x
                  : __ldg(static_cast<const float*>(data) + i);
  }

  DEVICE void store(int i, float value) const {
    if (isHalf) {
      static_cast<bf16*>(data)[i] = packPair(value, 0);
    } else {
      static_cast<float*>(data)[i] = value;
    }
  }
};

// In the order of graph.Func.
enum Function { kCopy, kExp, kLog, kSqrt, kSigmoid, kSoftplus, kAdd, kSub, kMul, kDiv, kMax, kGreater };

DEVICE float evaluate(int function, float a, float b) {
  switch (function) {
    case kExp:
      return expf(a);
    case kLog:
      return logf(a);
    case kSqrt:
      return sqrtf(a);
    case kSigmoid:
      return sigmoid(a);
    case kSoftplus:
      return maximum(a, 0) + log1pf(expf(-fabsf(a)));
    case kAdd:
      return a + b;
    case kSub:
      return a - b;
    case kMul:
      return a * b;
    case kDiv:
      return a / b;
    case kMax:
      return maximum(a, b);
    case kGreater:
      return a != a || b != b ? NAN : float(a > b);
    default:
      return a;
  }
}

constexpr int kRank = 4;

// See graph.Elementwise.
struct ElementwiseJob {
  Array a, b, out;
  Divisor shape[kRank];
  int stridesOfA[kRank], stridesOfB[kRank];
  int function, count, blocks;
};

DEVICE void applyFunction(const ElementwiseJob& job, int block) {
  forEachElement(job, block, [&](int i) {
    int a = 0, b = 0, rest = i;
#pragma unroll
    for (int axis = kRank - 1; axis >= 0; axis--) {
      int outer = job.shape[axis].divide(rest), index = rest - outer * job.shape[axis].value;
      a += index * job.stridesOfA[axis], b += index * job.stridesOfB[axis], rest = outer;
    }
    job.out.store(i, evaluate(job.function, job.a.load(a), job.b.data ? job.b.load(b) : 0));
  });
}

// See graph.Reduce. `sharers` threads, a power of two, share each output.
struct ReduceJob {
  Array in, out;
  float factor;
  int isMax, outputs, length, inner, sharers, blocks;
};

DEVICE void reduceAxis(const ReduceJob& job, int block) {
  __shared__ float partials[kThreads];
  // Neighbouring threads read neighbouring elements: along the axis if it is the last, else across it.
  int perBlock = kThreads / job.sharers, spacing = job.inner == 1 ? 1 : perBlock;
  int share = threadIdx.x / spacing % job.sharers;
  int output = block * perBlock + (job.inner == 1 ? threadIdx.x / job.sharers : threadIdx.x % perBlock);
  auto combine = [&](float a, float b) { return job.isMax ? maximum(a, b) : a + b; };

  float result = job.isMax ? -INFINITY : 0;
  int first = output / job.inner * job.length * job.inner + output % job.inner;
  auto load = [&](int k) { return job.in.load(first + k * job.inner); };
  if (output < job.outputs)
    forEachLoaded(share, job.length, job.sharers, load, [&](int, float term) { result = combine(result, term); });
  for (int half = job.sharers / 2; half > 0; half /= 2) {
    if (share >= half && share < 2 * half) partials[threadIdx.x] = result;
    __syncthreads();
    if (share < half) result = combine(result, partials[threadIdx.x + half * spacing]);
  }
  if (share == 0 && output < job.outputs) job.out.store(output, job.factor * result);
}

// A graph.Reduce that sums whole octets of bfloat16, counted in octets. Along the last axis a warp takes one output,
// and across it a block takes `columns` octets of outputs.
struct OctetSumJob {
  const bf16 *in, *weights;
  Array out;
  float factor;
  int outputs, length, inner, columns, blocks;  // no columns along the last axis
};

DEVICE Octet sumTerms(const OctetSumJob& job, int output, int share, int sharers) {
  Octet sum;
  int first = 8 * (output / job.inner * job.length * job.inner + output % job.inner), step = 8 * job.inner;
  if (output < job.outputs)
    forEachOctet(
        job.in, job.weights, first + share * step, first + job.length * step, sharers * step,
        [&](int, const Octet& term, const Octet& weight) { sum = sum + (job.weights ? term * weight : term); });
  return sum;
}

DEVICE void sumOctets(const OctetSumJob& job, int block) {
  if (job.columns) {
    Seat seat = Seat::among(job.columns);
    int first = block * job.columns;
    return sumColumns(sumTerms(job, first + seat.column, seat.row, seat.rows), seat, [&](int c, float total) {
      if (first + c / 8 < job.outputs) job.out.store(8 * first + c, job.factor * total);
    });
  }
  int output = block * kWarps + threadIdx.x / 32;
  Octet sums = sumTerms(job, output, threadIdx.x % 32, 32);
  float total = 0;
  for (int c = 0; c < 8; c++) total += sums[c];
  for (int distance = 1; distance < 32; distance *= 2) total += __shfl_xor_sync(~0u, total, distance);
  if (threadIdx.x % 32 == 0 && output < job.outputs) job.out.store(output, job.factor * total);
}

// See graph.FramesToChannels.
struct StackJob {
  const float* in;
  float* out;
  Divisor stacked, bands, times;
  int frames, count, blocks;
};

DEVICE void stackFrames(const StackJob& job, int block) {
  forEachElement(job, block, [&](int i) {
    int position = job.stacked.divide(i), row = job.bands.divide(position), clip = job.times.divide(row);
    int channel = i - position * job.stacked.value, band = position - row * job.bands.value;
    int frame = (row - clip * job.times.value) * job.stacked.value + channel;
    job.out[i] = __ldg(job.in + (clip * job.frames + frame) * job.bands.value + band);
  });
}

// One input of a graph.Concat. `out` is where its first row goes.
struct ConcatJob {
  Array in;
  float* out;
  Divisor width;
  int outWidth, count, blocks;
};

DEVICE void placeColumns(const ConcatJob& job, int block) {
  forEachElement(job, block,
                 [&](int i) { job.out[i + job.width.divide(i) * (job.outWidth - job.width.value)] = job.in.load(i); });
}

// See graph.Gather.
struct GatherJob {
  Array in, out;
  const int* rows;
  int rowSize, count, blocks;
};

DEVICE void gatherRows(const GatherJob& job, int block) {
  forEachElement(job, block, [&](int i) {
    int row = job.rows[i / job.rowSize];
    job.out.store(i, row < 0 ? 0 : job.in.load(row * job.rowSize + i % job.rowSize));
  });
}

// See graph.Roll.
struct RollJob {
  const float* in;
  const int* shifts;
  float* out;
  int direction, lines, width, count, blocks;
};

DEVICE void rollRows(const RollJob& job, int block) {
  auto origin = [&](int index, int shift, int length) {
    return (index - job.direction * shift % length + length) % length;
  };
  forEachElement(job, block, [&](int i) {
    int line = i / job.width, row = line / job.lines;
    line = row * job.lines + origin(line % job.lines, job.shifts[2 * row], job.lines);
    job.out[i] = job.in[line * job.width + origin(i % job.width, job.shifts[2 * row + 1], job.width)];
  });
}

// See graph.Noise.
struct NoiseJob {
  const unsigned* key;
  const float* values;
  float* out;
  unsigned stream, choices;
  int count, blocks;
};

DEVICE void drawNoise(const NoiseJob& job, int block) {
  RandomStream random(job.key, job.stream);
  forEachElement(job, block, [&](int i) { job.out[i] = __ldg(job.values + random.word(i) % job.choices); });
}

// See graph.Dropout.
struct DropoutJob {
  Array in, out;
  Mask mask;
  int count, blocks;
};

DEVICE void dropElements(const DropoutJob& job, int block) {
  const Mask& mask = job.mask;
  RandomStream random(mask.key, mask.stream);
  forEachElement(job, block, [&](int i) {
    job.out.store(i, job.in.load(i) * (random.word(i) >= mask.threshold ? mask.factor : 0));
  });
}

KERNEL(elementwise, ElementwiseJob, applyFunction, kThreads, 4)
KERNEL(reduce, ReduceJob, reduceAxis, kThreads, 4)
KERNEL(octetSum, OctetSumJob, sumOctets, kThreads, 3)
KERNEL(stack, StackJob, stackFrames, kThreads, 4)
KERNEL(concat, ConcatJob, placeColumns, kThreads, 4)
KERNEL(gather, GatherJob, gatherRows, kThreads, 4)
KERNEL(roll, RollJob, rollRows, kThreads, 4)
KERNEL(noise, NoiseJob, drawNoise, kThreads, 4)
KERNEL(dropout, DropoutJob, dropElements, kThreads, 4)
