// Squeeze-and-excitation. Many blocks pool a clip, and the last of them to arrive runs its two small layers.
#include "strip.cuh"

// See graph.Excite.
struct ExciteJob {
  Source in;
  const float *reduce, *reduceBias, *expand, *expandBias;
  float *mean, *hidden, *gate;
  float* partials;     // [clip, part, sum, channel]
  unsigned* arrivals;  // [clip]
  Strips strips;
  int squeezed, hiddenIsReLU, blocks;
};

// Adds up each of a thread's sums over the clip. True in the one block that then holds the calls of use(channel,
// totals).
template <int Sums, class Use>
DEVICE bool pool(const ExciteJob& job, const Strip& me, const Octet (&sums)[Sums], Use use) {
  const Strips& s = job.strips;
  auto partials = [&](int part, int k) { return job.partials + ((me.clip * s.parts + part) * Sums + k) * s.channels; };
#pragma unroll
  for (int k = 0; k < Sums; k++)
    sumColumns(sums[k], me.seat, [&](int c, float total) { partials(me.part, k)[me.firstChannel + c] = total; });
  if (!isLastToArrive(job.arrivals + me.clip, s.parts * s.slices)) return false;

  for (int c = threadIdx.x; c < s.channels; c += kThreads) {
    float totals[Sums] = {};
    for (int part = 0; part < s.parts; part++)
#pragma unroll
      for (int k = 0; k < Sums; k++) totals[k] += __ldcg(partials(part, k) + c);
    use(c, totals);
  }
  __syncthreads();
  return true;
}

// Calls use(output, its dot product with the vector) once per output, then waits for the block. The matrix is
// [outputs, length], or [length, outputs] if Transposed; either way eight lanes read neighbouring elements.
template <bool Transposed, class Use>
DEVICE void multiply(const float* matrix, int outputs, const float* vector, int length, Use use) {
  constexpr int kSharers = Transposed ? 4 : 8, kSpacing = Transposed ? 8 : 1;
  int share = threadIdx.x / kSpacing % kSharers;
  int mine = Transposed ? threadIdx.x / 32 * 8 + threadIdx.x % 8 : threadIdx.x / 8;
  for (int first = 0; first < outputs; first += kThreads / kSharers) {
    int output = first + mine;
    float sum = 0;
    auto load = [&](int k) { return __ldg(matrix + (Transposed ? k * outputs + output : output * length + k)); };
    if (output < outputs)
      forEachLoaded(share, length, kSharers, load, [&](int k, float weight) { sum += weight * vector[k]; });
    for (int distance = kSpacing; distance < kSharers * kSpacing; distance *= 2)
      sum += __shfl_xor_sync(~0u, sum, distance);
    if (share == 0 && output < outputs) use(output, sum);
  }
  __syncthreads();
}

template <class Transform>
DEVICE void computeGate(const ExciteJob& job, int block) {
  Strip me(job.strips, block);
  int channels = job.strips.channels, squeezed = job.squeezed;
  float *mean = reinterpret_cast<float*>(sharedMemory), *activated = mean + channels;

  Transform activation(job.in, me.channel);
  Octet sum[1];
  me.forEach(job.strips, job.in.data, nullptr,
             [&](int, const Octet& raw, const Octet&) { sum[0] = sum[0] + activation.value(raw); });
  auto average = [&](int c, const float* total) {
    job.mean[me.clip * channels + c] = mean[c] = *total / job.strips.positions;
  };
  if (!pool(job, me, sum, average)) return;
  multiply<false>(job.reduce, squeezed, mean, channels, [&](int s, float sum) {
    float hidden = job.hidden[me.clip * squeezed + s] = sum + job.reduceBias[s];
    activated[s] = job.hiddenIsReLU ? maximum(hidden, 0) : hidden * sigmoid(hidden);
  });
  multiply<false>(job.expand, channels, activated, squeezed,
                  [&](int c, float sum) { job.gate[me.clip * channels + c] = sigmoid(sum + job.expandBias[c]); });
}

// See graph.ExciteGrad. For each layer and clip it leaves the layer's input and the gradient by its bias, from which
// the gradients by the weights are summed later.
struct ExciteGradJob {
  ExciteJob forward;
  const bf16* d;
  float *mean, *dReduceBias, *activated, *dExpandBias, *offset;
  NormGrad norm;  // of the input, if this job is to take its sums: one row of partials per clip
  int blocks;
};

// The gradient by the normalised input is (d·gate + offset)·slope, with the activation's slope. The offset is known
// only after the pass, so its sums for the normalisation are taken in pieces: of d·slope and of slope, alone and times
// raw.
enum GateSum { kByGate, kGated, kGatedByRaw, kSlope, kSlopeByRaw, kGateSums };

template <class Transform>
DEVICE void differentiateGate(const ExciteGradJob& job, int block) {
  const ExciteJob& forward = job.forward;
  Strip me(forward.strips, block);
  int channels = forward.strips.channels, squeezed = forward.squeezed;
  float* dLogit = reinterpret_cast<float*>(sharedMemory);
  float4* pieces = reinterpret_cast<float4*>(dLogit + channels);
  float* dHidden = &pieces[channels].x;

  Transform activation(forward.in, me.channel);
  Octet sums[kGateSums];
  me.forEach(forward.strips, forward.in.data, job.d, [&](int, const Octet& raw, const Octet& d) {
    Octet value, slope;
    activation.valueAndSlope(raw, value, slope);
    Octet gated = d * slope;
    sums[kByGate] = sums[kByGate] + d * value;
    sums[kGated] = sums[kGated] + gated, sums[kGatedByRaw] = sums[kGatedByRaw] + gated * raw;
    sums[kSlope] = sums[kSlope] + slope, sums[kSlopeByRaw] = sums[kSlopeByRaw] + slope * raw;
  });
  bool last = pool(forward, me, sums, [&](int c, const float* totals) {
    float gate = forward.gate[me.clip * channels + c];
    job.dExpandBias[me.clip * channels + c] = dLogit[c] = totals[kByGate] * gate * (1 - gate);
    pieces[c] = {gate * totals[kGated], gate * totals[kGatedByRaw], totals[kSlope], totals[kSlopeByRaw]};
    job.mean[me.clip * channels + c] = forward.mean[me.clip * channels + c];
  });
  if (!last) return;
  multiply<true>(forward.expand, squeezed, dLogit, channels, [&](int s, float sum) {
    float hidden = forward.hidden[me.clip * squeezed + s], open = forward.hiddenIsReLU ? hidden > 0 : sigmoid(hidden);
    job.dReduceBias[me.clip * squeezed + s] = dHidden[s] = sum * open * (1 + hidden * (1 - open));
    job.activated[me.clip * squeezed + s] = hidden * open;
  });
  const Partials& partials = job.norm.partials;
  multiply<true>(forward.reduce, channels, dHidden, squeezed, [&](int c, float sum) {
    float offset = job.offset[me.clip * channels + c] = sum / forward.strips.positions;
    float4 piece = pieces[c];
    if (partials.sums) partials.sums[me.clip * channels + c] = {piece.x + offset * piece.z, piece.y + offset * piece.w};
  });
  if (partials.sums && isLastToArrive(partials.arrivals, partials.blocks)) addPartials(job.norm);
}

KERNEL(excite, ExciteJob, computeGate<Activation>, kThreads, 3)
KERNEL(exciteRectified, ExciteJob, computeGate<AnyActivation>, kThreads, 3)
KERNEL(exciteGrad, ExciteGradJob, differentiateGate<Activation>, kThreads, 2)
KERNEL(exciteGradRectified, ExciteGradJob, differentiateGate<AnyActivation>, kThreads, 2)
