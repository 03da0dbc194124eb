// Transforms that no convolution takes care of: residual sums, their gradients, and axis-wise attention.
#include "strip.cuh"

// See graph.Materialize.
struct MaterializeJob {
  Source a, b;
  bf16* out;
  Strips strips;
  int blocks;
};

template <class Transform>
DEVICE void addOperands(const MaterializeJob& job, int block) {
  Strip me(job.strips, block);
  Transform a(job.a, me.channel), b(job.b, me.channel);
  Octet gateA = loadGate(job.a, me.clip, me.channel), gateB = loadGate(job.b, me.clip, me.channel);
  me.forEach(job.strips, job.a.data, job.b.data, [&](int element, const Octet& rawA, const Octet& rawB) {
    storeBits(job.out + element, pack(a.value(rawA) * gateA + b.value(rawB) * gateB));
  });
}

// See graph.OperandGrad.
struct OperandGradJob {
  Epilogue epilogue;
  const bf16* d;
  const float* offset;
  bf16* out;
  Strips strips;
  int blocks;
};

DEVICE void finishGradient(const OperandGradJob& job, int block) {
  const Source& in = job.epilogue.in;
  Strip me(job.strips, block);
  Octet gate = loadGate(in, me.clip, me.channel), offset;
  if (job.offset) offset = loadOctet(job.offset + me.clip * in.channels + me.channel);
  NormSums sums;
  job.epilogue.with(me.channel, sums, [&](auto finish) {
    me.forEach(job.strips, job.d, in.data, [&](int element, const Octet& d, const Octet& raw) {
      uint4 bits = finish(d * gate + offset, raw);
      if (job.out) storeBits(job.out + element, bits);
    });
  });
  sums.finish(job.epilogue.norm, me.seat, me.clip * job.strips.parts + me.part, me.firstChannel, in.channels);
}

// See graph.Modulate. The strips' positions are times, and their channels are a time's frequencies and channels.
struct ModulateJob {
  const bf16* in;
  const float *gainByTime, *gainByFeature, *offsetByTime, *offsetByFeature;
  bf16* out;
  Strips strips;
  Divisor features;
  int blocks;
};

DEVICE void applyMargins(const ModulateJob& job, int block) {
  Strip me(job.strips, block);
  int feature = me.clip * job.features.value + me.channel;
  Octet gain = loadOctet(job.gainByFeature + feature), offset;
  if (job.offsetByFeature) offset = loadOctet(job.offsetByFeature + feature);
  me.forEach(job.strips, job.in, nullptr, [&](int element, const Octet& in, const Octet&) {
    int time = job.features.divide(element);
    Octet shift = offset + filled(job.offsetByTime ? __ldg(job.offsetByTime + time) : 0);
    storeBits(job.out + element, pack(in * (gain + filled(__ldg(job.gainByTime + time))) + shift));
  });
}

KERNEL(modulate, ModulateJob, applyMargins, kThreads, 3)
KERNEL(materialize, MaterializeJob, addOperands<Activation>, kThreads, 2)
KERNEL(materializeRectified, MaterializeJob, addOperands<AnyActivation>, kThreads, 2)
KERNEL(operandGrad, OperandGradJob, finishGradient, kThreads, 2)
