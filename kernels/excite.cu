// Squeeze-and-excitation. Many blocks pool a clip, and the last of them to arrive runs its two small layers.
#include "strip.cuh"

// See graph.Excite.
struct ExciteJob {
  Source in;
  const float *reduce, *reduceBias, *expand, *expandBias;
  float *mean, *hidden, *gate;
  float* partials;     // [clip, part, channel]
  unsigned* arrivals;  // [clip]
  Strips strips;
  int squeezed, blocks;
};

// Pools in·weights (or in alone) over the clip. True in the one block that then holds use(channel, sum)'s calls.
template <class Use>
DEVICE bool pool(const ExciteJob& job, const Strip& me, const bf16* weights, Use use) {
  const Strips& s = job.strips;
  Activation activation(job.in, me.channel);
  Octet sum;
  me.forEach(s, job.in.data, weights, [&](int, const Octet& raw, const Octet& weight) {
    sum = sum + (weights ? activation.value(raw) * weight : activation.value(raw));
  });
  float* partials = job.partials + me.clip * s.parts * s.channels;
  sumColumns(sum, me.seat, [&](int c, float total) { partials[me.part * s.channels + me.firstChannel + c] = total; });
  if (!isLastToArrive(job.arrivals + me.clip, s.parts * s.slices)) return false;

  for (int c = threadIdx.x; c < s.channels; c += kThreads) {
    float total = 0;
    for (int part = 0; part < s.parts; part++) total += __ldcg(partials + part * s.channels + c);
    use(c, total);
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

DEVICE void computeGate(const ExciteJob& job, int block) {
  Strip me(job.strips, block);
  int channels = job.strips.channels, squeezed = job.squeezed;
  float *mean = reinterpret_cast<float*>(sharedMemory), *activated = mean + channels;

  auto average = [&](int c, float sum) { job.mean[me.clip * channels + c] = mean[c] = sum / job.strips.positions; };
  if (!pool(job, me, nullptr, average)) return;
  multiply<false>(job.reduce, squeezed, mean, channels, [&](int s, float sum) {
    float hidden = job.hidden[me.clip * squeezed + s] = sum + job.reduceBias[s];
    activated[s] = hidden * sigmoid(hidden);
  });
  multiply<false>(job.expand, channels, activated, squeezed,
                  [&](int c, float sum) { job.gate[me.clip * channels + c] = sigmoid(sum + job.expandBias[c]); });
}

// See graph.ExciteGrad. The gradients by the weights are partials, one per clip.
struct ExciteGradJob {
  ExciteJob forward;
  const bf16* d;
  float *dReduce, *dReduceBias, *dExpand, *dExpandBias, *offset;
  int blocks;
};

DEVICE void differentiateGate(const ExciteGradJob& job, int block) {
  const ExciteJob& forward = job.forward;
  Strip me(forward.strips, block);
  int channels = forward.strips.channels, squeezed = forward.squeezed;
  float *dLogit = reinterpret_cast<float*>(sharedMemory), *mean = dLogit + channels;
  float *dHidden = mean + channels, *activated = dHidden + squeezed;

  bool last = pool(forward, me, job.d, [&](int c, float sum) {
    float gate = forward.gate[me.clip * channels + c];
    job.dExpandBias[me.clip * channels + c] = dLogit[c] = sum * gate * (1 - gate);
    mean[c] = forward.mean[me.clip * channels + c];
  });
  if (!last) return;
  multiply<true>(forward.expand, squeezed, dLogit, channels, [&](int s, float sum) {
    float hidden = forward.hidden[me.clip * squeezed + s], open = sigmoid(hidden);
    job.dReduceBias[me.clip * squeezed + s] = dHidden[s] = sum * open * (1 + hidden * (1 - open));
    activated[s] = hidden * open;
  });
  multiply<true>(forward.reduce, channels, dHidden, squeezed,
                 [&](int c, float sum) { job.offset[me.clip * channels + c] = sum / forward.strips.positions; });

  int weights = channels * squeezed;
  for (int i = threadIdx.x; i < weights; i += kThreads) {
    job.dReduce[me.clip * weights + i] = dHidden[i / channels] * mean[i % channels];
    job.dExpand[me.clip * weights + i] = dLogit[i / squeezed] * activated[i % squeezed];
  }
}

KERNEL(excite, ExciteJob, computeGate, kThreads, 3)
KERNEL(exciteGrad, ExciteGradJob, differentiateGate, kThreads, 2)
