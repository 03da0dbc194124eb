// Depthwise convolutions, with batch normalisation fused on both sides. A thread keeps to one octet of channels, with
// its weights and sums in registers, and to one frequency of a tile. The backward kernel gives both gradients in one
// pass.
#include <type_traits>

#include "norm.cuh"
#include "patch.cuh"

constexpr int kMaxTaps = 25;

struct Depthwise {
  Patch patch;
  Target out;
  const float* weights;  // [channel, tap]
  Tiling tiling;
  int taps, slices, workers;
  int inputSize;  // of one stage
  int tapSlots[kMaxTaps];
  int tapPhases[kMaxTaps];  // the phase of the target that each tap feeds; negative past the last tap
};

// Set if the gradient by the output has yet to come back through a squeeze-excite gate and SiLU (graph.OperandGrad).
struct GateGradient {
  const float *gate, *offset;  // [clip, channel]
  const float* shift;          // of the normalisation

  DEVICE void transform(const Patch& patch, const Fetched& octets, int clip) const {
    if (octets.isEmpty()) return;
    const Source& s = patch.source;
    int channel = octets.channel;
    Octet scale = loadOctet(s.scale + channel), slope = loadOctet(s.slope + channel),
          rest = loadOctet(s.shift + channel);
    Octet halfScale = scale * 0.5f, halfShift = loadOctet(shift + channel) * 0.5f;
    Octet factor = loadOctet(gate + clip * s.channels + channel) * scale;
    Octet term = loadOctet(offset + clip * s.channels + channel) * scale;
    patch.blend(octets, nullptr, [&](const Octet& d, const Octet& raw) {
      return (d * factor + term) * siluSlopesOfHalf(raw * halfScale + halfShift) + (raw * slope + rest);
    });
  }
};

// One output of a thread: where its taps start in the patch, its element in the target, and the slot of the layer's
// input there, which the backward pass needs.
struct Output {
  int patch, element, input;
};

// Weights as bfloat16, since the registers do not hold a large filter in float32.
struct PackedOctet {
  uint4 bits = {};

  DEVICE void operator=(const Octet& octet) { bits = pack(octet); }

  // Without `volatile`, the compiler would unpack all taps ahead of the loop that uses them.
  DEVICE operator Octet() const {
    uint4 now = bits;
    asm volatile("" : "+r"(now.x), "+r"(now.y), "+r"(now.z), "+r"(now.w));
    return unpack(now);
  }
};

template <int Taps>
struct Worker {
  const Depthwise& job;
  Seat seat;
  int index, firstChannel, channel;
  std::conditional_t<(Taps > 9), PackedOctet, Octet> weights[Taps];
  int slots[Taps];

  DEVICE Worker(const Depthwise& job, int block) : job(job), seat(Seat::among(job.patch.octets)) {
    index = block / job.slices;
    firstChannel = block % job.slices * 8 * seat.columns;
    channel = firstChannel + 8 * seat.column;

    // Going through shared memory turns a stride of 8·taps between threads into one contiguous read.
    float* staged = reinterpret_cast<float*>(sharedMemory);
    int count = min(8 * seat.columns, job.out.channels - firstChannel) * job.taps;
    for (int i = threadIdx.x; i < count; i += kThreads)
      staged[i + i / (8 * job.taps)] = job.weights[firstChannel * job.taps + i];
    __syncthreads();
    staged += seat.column * (8 * job.taps + 1);
#pragma unroll
    for (int tap = 0; tap < Taps; tap++) {
      if (used() && tap < job.taps) weights[tap] = makeOctet([&](int i) { return staged[i * job.taps + tap]; });
      slots[tap] = job.tapSlots[tap];
    }
    __syncthreads();
    job.patch.clear(patchOf(0));
  }

  DEVICE bool used() const { return channel < job.out.channels; }
  DEVICE int patchOf(int stage) const { return sharedAddress() + stage * job.patch.stageSize; }

  // Calls visit(output, phase) for each of this thread's outputs in a tile.
  template <class Visit>
  DEVICE void forEachOutput(const Step& s, Visit visit) const {
    if (!used()) return;
    const Target& out = job.out;
    int time = job.tiling.timeOf(seat.row), frequency = job.tiling.frequencyOf(seat.row);
    int timesPerRound = job.tiling.timeOf(seat.rows), slotStep = job.patch.slotOf(timesPerRound, 0);
    Target::Stride stride = out.stride(timesPerRound);
    int firstSlot = patchOf(s.stage) + seat.column * job.patch.planeSize + job.patch.slotOf(time, frequency);
    int input = patchOf(2) + s.stage * job.inputSize + 16 * threadIdx.x, phase = 0;
#pragma unroll 1
    for (int t = 0; t < out.timePhases; t++) {
#pragma unroll 1
      for (int f = 0; f < out.frequencyPhases; f++, phase++) {
        Target::Column column =
            out.column(s.tile, {time * out.timePhases + t, frequency * out.frequencyPhases + f, channel});
        Output output{firstSlot, column.element, input};
#pragma unroll 1
        for (int left = min(column.times, job.tiling.times * out.timePhases); left > 0; left -= stride.times) {
          visit(output, phase);
          output = {output.patch + slotStep, output.element + stride.elements, output.input + 16 * kThreads};
        }
        input = output.input;
      }
    }
  }

  // Calls compute(step) for each tile. The layer's input, a map like the target, is fetched along with the patch if it
  // is not null.
  template <class Compute>
  DEVICE void run(const bf16* input, const GateGradient& gateGradient, Compute compute) const {
    auto fetch = [&](const Step& s) {
      if (input) forEachOutput(s, [&](Output o, int) { copyAsync(o.input, input + o.element); });
      return job.patch.fetch(patchOf(s.stage), s.tile, firstChannel);
    };
    auto transform = [&](const Step& s, const Fetched& octets) {
      if (gateGradient.gate) return gateGradient.transform(job.patch, octets, s.tile.clip);
      job.patch.transform(octets, s.tile.clip);
    };
    pipeline(job.tiling, index, job.workers, 1, fetch, transform, compute);
  }
};

struct DepthwiseJob {
  Depthwise conv;
  Norm norm;
  int blocks;
};

template <int Taps>
DEVICE void convolve(const DepthwiseJob& job, int block) {
  const Depthwise& conv = job.conv;
  Worker<Taps> me(conv, block);
  NormSums sums;
  bf16* out = conv.out.data;
  bool hasNorm = job.norm.partials.sums;
  me.run(nullptr, {}, [&](const Step& s) {
    me.forEachOutput(s, [&](Output output, int) {
      auto term = [&](int tap) { return unpack(loadShared(output.patch + me.slots[tap])) * me.weights[tap]; };
      Octet sum = term(0);
#pragma unroll
      for (int tap = 1; tap < Taps; tap++) sum = sum + term(tap);
      uint4 bits = pack(sum);
      storeBits(out + output.element, bits);
      if (hasNorm) sums.addStored(bits);
    });
  });
  sums.finish(job.norm, me.seat, me.index, me.firstChannel, conv.out.channels);
}

// The patch holds the gradient by the output, and the target is that by the input.
struct DepthwiseGradJob {
  Depthwise conv;
  GateGradient gateGradient;
  Epilogue epilogue;
  const bf16* add;
  float* weightPartials;  // [worker, tap, channel]
  int blocks;
};

// A Frozen filter gets no gradient, which leaves the registers for many taps. Its input has ReLU or hard swish.
template <int Taps, bool Frozen = false>
DEVICE void differentiate(const DepthwiseGradJob& job, int block) {
  const Depthwise& conv = job.conv;
  const Source& in = job.epilogue.in;
  Worker<Taps> me(conv, block);
  std::conditional_t<Frozen, AnyActivation, Activation> activation(in, me.used() ? me.channel : 0);
  Octet dWeights[Taps];
  NormSums sums;

  me.run(in.data, job.gateGradient, [&](const Step& s) {
    me.forEachOutput(s, [&](Output output, int phase) {
      Octet raw = unpack(loadShared(output.input)), value, slope, d;
      activation.valueAndSlope(raw, value, slope);
      if (in.gate) value = value * loadGate(in, s.tile.clip, me.channel);
      if (job.add) d = unpack(loadBits(job.add + output.element));
#pragma unroll
      for (int tap = 0; tap < Taps; tap++) {
        if (conv.tapPhases[tap] != phase) continue;
        Octet dOut = unpack(loadShared(output.patch + me.slots[tap]));
        d = d + dOut * me.weights[tap];
        if (!Frozen) dWeights[tap] = dWeights[tap] + dOut * value;
      }
      if (job.epilogue.activated) d = d * slope;
      if (conv.out.data) storeBits(conv.out.data + output.element, sums.addGradient(d, raw));
    });
  });

#pragma unroll
  for (int tap = 0; tap < Taps; tap++) {
    if (Frozen || tap >= conv.taps) break;
    sumColumns(dWeights[tap], me.seat, [&](int offset, float total) {
      int channel = me.firstChannel + offset;
      if (channel < in.channels) job.weightPartials[(me.index * conv.taps + tap) * in.channels + channel] = total;
    });
  }
  sums.finish(job.epilogue.norm, me.seat, me.index, me.firstChannel, in.channels);
}

KERNEL(depthwise3, DepthwiseJob, convolve<3>, kThreads, 2)
KERNEL(depthwise9, DepthwiseJob, convolve<9>, kThreads, 1)
KERNEL(depthwise25, DepthwiseJob, convolve<25>, kThreads, 1)
KERNEL(depthwiseGrad3, DepthwiseGradJob, differentiate<3>, kThreads, 1)
KERNEL(depthwiseGrad9, DepthwiseGradJob, differentiate<9>, kThreads, 1)
KERNEL(depthwiseGradFrozen, DepthwiseGradJob, (differentiate<kMaxTaps, true>), kThreads, 1)
